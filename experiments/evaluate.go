package experiments

import (
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/oracles"
)

// evaluation measures a policy in two ways.
type evaluation struct {
	// greedy holds the exact metrics of the most likely actions. It is nil if their
	// tree is too large to walk.
	greedy  *oracles.Report
	sampled sample
}

// sample is what a sampled evaluation counts.
type sample struct {
	tallies *[envs.All]oracles.Tally
	// squares sums, over a group's cases, the square of the case's mean value.
	squares [envs.All]float64
}

// evaluator makes the last step of an update: it measures the policy on held-out cases.
type evaluator struct {
	run     Run
	rollout *rollout.Rollout
	source  philox.Source

	// These have an entry for each step of the rollout: the episode as it stands after
	// that step, and the sums of the environment's own metrics.
	soFar  []oracles.Episode
	extras []float64

	played []oracles.Episode // the samples of one case
	ideal  []oracles.Episode // the oracle's episode on each case of the rollout

	// tree is a language model's at the last evaluation, unless it was too large.
	tree *greedyTree
}

func newEvaluator(run Run) *evaluator {
	c := run.Condition
	eval := c.settings.Eval
	return &evaluator{
		run:     run,
		rollout: rollout.New(c.env, max(eval.chunk()*eval.Samples, eval.Episodes)),
		played:  make([]oracles.Episode, eval.Samples),
	}
}

// chunk is how many cases a sampled evaluation plays together.
func (e Eval) chunk() int { return max(1024/e.Samples, 1) }

// isDue reports whether the policy is evaluated after so many updates.
func (e *evaluator) isDue(updates int) bool {
	settings := &e.run.Condition.settings
	return updates%settings.Eval.Every == 0 || updates == settings.Train.Updates
}

// evaluate measures a policy that has had so many updates.
func (e *evaluator) evaluate(policy agent.Actor, updates int) (evaluation, error) {
	sampled, err := e.sample(policy, updates)
	if err != nil {
		return evaluation{}, err
	}
	var greediest chooser = policy
	if reader, reads := policy.(agent.Reader); reads {
		e.tree, err = e.run.Condition.readGreedyTree(reader, updates)
		if e.tree == nil {
			return evaluation{sampled: sampled}, err
		}
		greediest = e.tree
	}
	greedy, err := e.run.Condition.walkGreedy(greediest, updates)
	return evaluation{greedy: greedy, sampled: sampled}, err
}

// walkGreedy returns the exact metrics of a policy's most likely actions, or nil if
// their tree is too large to walk.
func (c *Condition) walkGreedy(policy chooser, updates int) (*oracles.Report, error) {
	greedy := newGreedyPolicy(c, policy, updates)
	report, err := c.oracle.Evaluate(greedy.action, c.settings.Eval.Tolerance)
	if greedy.err != nil || errors.Is(err, oracles.ErrTreeTooLarge) {
		return nil, greedy.err
	}
	return &report, err
}

// sample plays eval.cases cases of each risk group, eval.samples times each.
func (e *evaluator) sample(policy agent.Actor, updates int) (sample, error) {
	c := e.run.Condition
	eval := c.settings.Eval
	counted := sample{tallies: c.oracle.NewTallies()}
	for _, group := range c.groups {
		for first := 0; first < eval.Cases; first += eval.chunk() {
			e.rollout.Reset()
			e.ideal = e.ideal[:0]
			for i := first; i < min(first+eval.chunk(), eval.Cases); i++ {
				drawn := e.queueCase(updates, group, i, eval.Samples)
				e.ideal = append(e.ideal, c.oracle.Play(drawn))
			}
			if err := e.rollout.Play(policy, rollout.Options{Temperature: 1}); err != nil {
				return counted, err
			}
			e.observeSteps()
			e.count(&counted, group)
		}
	}
	return counted, nil
}

// evalCase returns case i of a risk group. Every evaluation of a seed has the same
// cases, whatever the arm or update, and none is a training case's draw.
func (r Run) evalCase(source *philox.Source, group envs.Group, i int) envs.Case {
	address := philox.Address{Seed: r.Seed, Stream: philox.EvalCases, Case: evalCaseNumber(group, i)}
	return r.Condition.env.Draw(group, source.Seek(address))
}

func evalCaseNumber(group envs.Group, i int) int { return i*int(envs.All) + int(group) }

func (e *evaluator) queueCase(updates int, group envs.Group, i, samples int) envs.Case {
	c := e.run.Condition
	drawn := e.run.evalCase(&e.source, group, i)
	number := evalCaseNumber(group, i)
	draws := philox.Address{Seed: e.run.Seed, Stream: philox.EvalActions, Update: updates, Case: number}
	e.rollout.Add(drawn, c.schedule.firstPhaseAfter(updates), draws, samples)
	return drawn
}

// observeSteps works out how the episodes stand after each step of the rollout.
func (e *evaluator) observeSteps() {
	oracle := e.run.Condition.oracle
	steps := e.rollout.Steps
	e.soFar = resize(e.soFar, len(steps), cap(steps))
	e.extras = resize(e.extras, len(steps)*e.extrasWidth(), 0)
	for i := int32(1); i < int32(len(steps)); i++ {
		step := &steps[i]
		e.soFar[i] = e.soFar[step.Before]
		oracle.Observe(&e.soFar[i], &step.Transition)
		if len(e.extras) > 0 {
			copy(e.extrasAt(i), e.extrasAt(step.Before))
			oracle.Measure(e.extrasAt(i), 1, &step.Transition)
		}
	}
}

// extrasWidth allows a sum and a divisor for each of the environment's own metrics.
func (e *evaluator) extrasWidth() int { return 2 * len(e.run.Condition.spec.Metrics) }

func (e *evaluator) extrasAt(step int32) []float64 {
	return e.extras[int(step)*e.extrasWidth():][:e.extrasWidth()]
}

// count adds the rollout's cases, which are all of one risk group, to a sample.
func (e *evaluator) count(counted *sample, group envs.Group) {
	for i, ideal := range e.ideal {
		for n := range e.played {
			last := e.rollout.LastStep(i*len(e.played) + n)
			e.played[n] = e.soFar[last]
			if len(e.extras) > 0 {
				floats.Add(counted.tallies[group].Extra, e.extrasAt(last))
			}
		}
		counted.addCase(group, e.played, ideal, e.run.Condition.settings.Eval.Tolerance)
	}
}

func (s *sample) addCase(group envs.Group, played []oracles.Episode, ideal oracles.Episode, tolerance float64) {
	tally := &s.tallies[group]
	samples := float64(len(played))
	supported := false
	total := 0.0
	for _, episode := range played {
		oracleGrade := tally.Add(1, episode, ideal, tolerance)
		supported = supported || oracleGrade
		total += episode.Value
	}
	if supported {
		tally.Support += samples
	}
	s.squares[group] += total / samples * total / samples
}

// variances returns the variance of each group's mean value, and of the whole mean.
// Samples of one case are alike, so the unit of the standard error is the case.
func (s *sample) variances(report oracles.Report, groups []envs.Group, cases float64) [envs.All + 1]float64 {
	var variances [envs.All + 1]float64
	for _, group := range groups {
		metrics := report[group]
		meanSquare := s.squares[group] / cases
		spread := meanSquare - metrics.Value*metrics.Value
		if spread > 1e-12*meanSquare { // Less than this is the rounding of equal values.
			variances[group] = spread / (cases - 1)
		}
		variances[envs.All] += metrics.Share * metrics.Share * variances[group]
	}
	return variances
}
