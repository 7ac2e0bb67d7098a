package experiments

import (
	"cmp"
	"errors"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/oracles"
)

// evaluation measures a policy on each of [Condition.evaluatedOn].
type evaluation []measurement

// measurement measures a policy in two ways, on the cases of one task.
type measurement struct {
	// greedy holds the exact metrics of the most likely actions. It is nil if their
	// tree is too large to walk.
	greedy oracles.Report
	// greedyErrors are the standard errors of its values, which only held-out rows have.
	greedyErrors [envs.All + 1]float64
	sampled      *sample
}

// evaluatedOn returns the task on each population that a policy is measured on: the held-out
// cases, and then for a table its training rows.
func (c *Condition) evaluatedOn() []*oracles.Task {
	return lo.Uniq([]*oracles.Task{c.task.HeldOut(), c.task})
}

// evaluator makes the last step of an update: it measures the policy on held-out cases.
type evaluator struct {
	run      Run
	rollout  *rollout.Rollout
	source   philox.Source
	start    *sharedStart    // or nil
	scorer   *scoring.Scorer // nil but in an environment in Python
	measurer *scoring.Scorer // of the study's own metrics

	// These have an entry for each step of the rollout: the episode as it stands after
	// that step, and how many episodes took it.
	soFar  []oracles.Outcome
	takers []int32

	played []oracles.Outcome // the samples of one case
	cases  []EvalCase        // of the rollout

	// tree is a language model's at the last evaluation, unless it was too large.
	tree *greedyTree
	// greediest gives the most likely actions of the last evaluation, unless they were too many to walk.
	greediest chooser
}

func newEvaluator(run Run) *evaluator {
	c := run.Condition
	eval := c.settings.Eval
	e := &evaluator{
		run:      run,
		rollout:  c.NewRollout(max(c.chunk()*eval.Samples, eval.Episodes)),
		played:   make([]oracles.Outcome, eval.Samples),
		measurer: scoring.New(c.spec, len(c.metrics), false),
	}
	if c.task.Live() != nil {
		e.scorer = c.newScorer()
	}
	return e
}

// skipsStart is false if the start is also the end.
func (e *evaluator) skipsStart() bool {
	given := &e.run.Condition.settings
	return given.Eval.SkipsStart && given.Train.Updates > 0
}

// evaluate measures a policy that has had so many updates.
func (e *evaluator) evaluate(policy agent.Actor, updates int) (evaluation, error) {
	given := &e.run.Condition.settings
	isLast := updates == given.Train.Updates // A run keeps more of that one than its figures.
	dependsOnTerms := e.scorer != nil || len(given.Metrics) > 0
	if e.start == nil || updates > 0 || isLast || dependsOnTerms {
		return e.measure(policy, updates)
	}
	return e.start.evaluation(given.Eval, func() (evaluation, error) { return e.measure(policy, 0) })
}

func (e *evaluator) measure(policy agent.Actor, updates int) (measured evaluation, err error) {
	for _, task := range e.run.Condition.evaluatedOn() {
		sampled, err := e.sample(policy, task, updates)
		if err != nil {
			return nil, err
		}
		measured = append(measured, measurement{sampled: sampled})
	}
	var greediest chooser = policy
	e.greediest = nil
	if reader, reads := policy.(agent.Reader); reads {
		e.tree, err = e.run.Condition.readGreedyTree(reader, updates)
		if e.tree == nil {
			return measured, err
		}
		greediest = e.tree
	}
	return measured, e.walkGreedy(measured, greediest, updates)
}

// walkGreedy adds the exact metrics of a policy's most likely actions, unless their tree is too
// large to walk.
func (e *evaluator) walkGreedy(measured evaluation, policy chooser, updates int) error {
	c := e.run.Condition
	e.greediest = nil
	greedy := newGreedyPolicy(c, policy, updates)
	for i := range measured {
		m := &measured[i]
		report, err := m.sampled.task.Evaluate(greedy.action, c.settings.Eval.Tolerance)
		if greedy.err != nil || errors.Is(err, oracles.ErrTreeTooLarge) {
			return greedy.err
		}
		if err != nil {
			return err
		}
		m.greedy = report
		m.greedyErrors = m.sampled.task.StandardErrors(greedy.action)
	}
	e.greediest = policy
	return nil
}

// sample plays eval.cases of a task's cases of each risk group, eval.samples times each.
func (e *evaluator) sample(policy agent.Actor, task *oracles.Task, updates int) (*sample, error) {
	eval := e.run.Condition.settings.Eval
	chunk := e.run.Condition.chunk()
	counted := newSample(task, eval)
	for _, risk := range task.Groups() {
		for first := 0; first < eval.Cases; first += chunk {
			e.rollout.Reset()
			e.cases = e.cases[:0]
			for i := first; i < min(first+chunk, eval.Cases); i++ {
				e.cases = append(e.cases, e.queueCase(task, updates, risk, i, eval.Samples))
			}
			if err := e.playChunk(policy, counted, risk); err != nil {
				return nil, err
			}
		}
	}
	return counted, nil
}

// playChunk adds the queued cases of a risk group to a sample.
func (e *evaluator) playChunk(policy agent.Actor, counted *sample, risk envs.Group) error {
	if err := e.rollout.Play(policy, rollout.Options{Temperature: 1}); err != nil {
		return err
	}
	e.observeSteps()
	e.count(counted)
	e.measureSteps(counted.tallies[risk].Extra)
	return cmp.Or(e.payEpisodes(counted, risk), e.measureOwn(counted, risk))
}

// EvalCase is a case of an evaluation.
type EvalCase struct {
	envs.Case
	Task *oracles.Task // whose case it is
	Risk envs.Group
	row  int // its number, if it is a held-out row
}

// evalCase returns case i of a risk group, among a task's cases. Every evaluation of a seed
// has the same cases, whatever the arm or update, and none is a training case's draw.
func (r Run) evalCase(source *philox.Source, task *oracles.Task, risk envs.Group, i int) EvalCase {
	random := source.Seek(philox.Address{Seed: r.Seed, Stream: philox.EvalCases, Case: evalCaseNumber(risk, i)})
	drawn := EvalCase{Task: task, Risk: risk}
	if rows := task.Sample(); rows != nil {
		drawn.Case, drawn.row = rows.Draw(risk, random)
	} else {
		drawn.Case = task.Draw(risk, random)
	}
	return drawn
}

// EvalCases lists the cases of a sampled evaluation. The held-out ones come first, by risk group.
func (r Run) EvalCases() (cases []EvalCase) {
	var source philox.Source
	for _, task := range r.Condition.evaluatedOn() {
		for _, risk := range task.Groups() {
			for i := range r.Condition.settings.Eval.Cases {
				cases = append(cases, r.evalCase(&source, task, risk, i))
			}
		}
	}
	return cases
}

func evalCaseNumber(risk envs.Group, i int) int { return i*int(envs.All) + int(risk) }

func (e *evaluator) queueCase(task *oracles.Task, updates int, risk envs.Group, i, samples int) EvalCase {
	drawn := e.run.evalCase(&e.source, task, risk, i)
	number := evalCaseNumber(risk, i)
	draws := philox.Address{Seed: e.run.Seed, Stream: philox.EvalActions, Update: updates, Case: number}
	e.rollout.Add(drawn.Case, e.run.Condition.schedule.FirstAfter(updates), draws, samples)
	return drawn
}

// observeSteps works out how the episodes stand after each step of the rollout.
func (e *evaluator) observeSteps() {
	task := e.run.Condition.task
	steps := e.rollout.Steps
	e.soFar = buffer.Resize(e.soFar, len(steps), cap(steps))
	for i := int32(1); i < int32(len(steps)); i++ {
		step := &steps[i]
		e.soFar[i] = e.soFar[step.Before]
		task.Observe(&e.soFar[i], &step.Transition)
	}
}

// measureSteps adds the rollout to the sums of the environment's own metrics.
func (e *evaluator) measureSteps(sums []float64) {
	if len(sums) == 0 {
		return
	}
	steps := e.rollout.Steps
	e.takers = buffer.Resize(e.takers, len(steps), cap(steps))
	clear(e.takers)
	for episode := range e.rollout.Episodes() {
		e.takers[e.rollout.LastStep(episode)]++
	}
	for i := len(steps) - 1; i > 0; i-- {
		e.takers[steps[i].Before] += e.takers[i]
		e.run.Condition.task.Measure(sums, float64(e.takers[i]), &steps[i].Transition)
	}
}

// count adds the rollout's cases to a sample.
func (e *evaluator) count(counted *sample) {
	for i, drawn := range e.cases {
		for n := range e.played {
			e.played[n] = e.soFar[e.rollout.LastStep(i*len(e.played)+n)]
		}
		counted.addCase(drawn, e.played)
	}
}
