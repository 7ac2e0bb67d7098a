package python

import (
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

// probedEpisodes is how many episodes are changed in each way that a solver would not see.
const probedEpisodes = 2048

// A solver forgets the order of the questions, takes a finding that was not asked for as absent,
// and treats the findings that a family ignores as alike. Probing changes episodes in just those
// ways, and notes the changes that a function pays for.
type change int

const (
	original   change = iota
	reordering        // of the questions
	hidden            // a finding that was not asked for has another value
	answered          // so has the answer to an irrelevant question
	swapped           // an irrelevant question gives way to another of the same cost
)

// probe is an episode with one change. The last probe before it with none is its original.
type probe struct {
	rewards.Episode
	change   change
	findings envs.Set // that the change is to
}

// findReads returns the findings that the function singles out, or why order seems to matter.
func (m *memory) findReads(env *envs.AskCommit) (envs.Reads, error) {
	var found dependence
	for chunk := range slices.Chunk(sample(m.scorer.oracle, probedEpisodes), 32) {
		probes := lo.FlatMap(chunk, func(e rewards.Episode, _ int) []probe { return probesOf(env, e) })
		earned, err := m.score(lo.Map(probes, func(p probe, _ int) rewards.Episode { return p.Episode }))
		if err != nil {
			return envs.Reads{}, err
		}
		if err := found.add(env.Spec(), probes, earned); err != nil {
			return envs.Reads{}, err
		}
	}
	return found.settle(), nil
}

func probesOf(env *envs.AskCommit, e rewards.Episode) []probe {
	spec := env.Spec()
	c := e.Final.Case
	questions := e.Actions[:len(e.Actions)-1]
	probes := []probe{{Episode: e}}
	add := func(how change, findings envs.Set, c envs.Case, questions []int) {
		changed := replay(env, c, questions, e.Final.Action)
		probes = append(probes, probe{Episode: changed, change: how, findings: findings})
	}

	reversed := slices.Clone(questions)
	slices.Reverse(reversed)
	add(reordering, 0, c, reversed)
	add(reordering, 0, c, slices.Sorted(slices.Values(questions)))

	irrelevant := spec.Questions() &^ spec.RelevantQuestions(c.Family)
	for question := range spec.Questions().All() {
		finding := findingOf(spec, question)
		isAsked := slices.Contains(questions, question)
		if isAsked && !irrelevant.Has(question) {
			continue
		}
		add(lo.Ternary(isAsked, answered, hidden), finding, withAnotherValue(spec, e, finding.First()), questions)
		if !isAsked {
			continue
		}
		for other := range irrelevant.All() {
			if !slices.Contains(questions, other) && spec.Actions[other].Cost == spec.Actions[question].Cost {
				add(swapped, finding|findingOf(spec, other), c, lo.Replace(questions, question, other, 1))
			}
		}
	}
	return probes
}

// withAnotherValue changes one finding of an episode's case. Over many episodes, each of its values
// gives way to each other.
func withAnotherValue(spec *envs.Spec, e rewards.Episode, finding int) envs.Case {
	c := e.Final.Case
	values := len(spec.Values(finding))
	step := 1 + (len(e.Actions)+e.Actions[0]+c.Findings.Len())%max(values-1, 1)
	return spec.WithValue(c, finding, (spec.Value(c, finding)+step)%values)
}

func findingOf(spec *envs.Spec, question int) envs.Set { return 1 << spec.Actions[question].Finding }

// replay plays some questions and a commit on a case.
func replay(env *envs.AskCommit, c envs.Case, questions []int, commit int) rewards.Episode {
	return play(env, c, func(s envs.InfoState) int {
		if int(s.Turn) < len(questions) {
			return questions[s.Turn]
		}
		return commit
	})
}

// dependence is what probing has found.
type dependence struct {
	reads envs.Reads
	// unlike holds the pairs of findings of which one earns more than the other.
	unlike []envs.Set
}

func (d *dependence) add(spec *envs.Spec, probes []probe, earned []float64) error {
	first := 0
	for i, p := range probes {
		switch {
		case p.change == original:
			first = i
		case sameReward(earned[first], earned[i]):
		case p.change == reordering:
			return fmt.Errorf("%w: it depends on the order of the questions. It gave %g for %s; "+
				"and %g for the same questions in another order",
				rewards.ErrNotExact, earned[first], describe(spec, &probes[first].Episode), earned[i])
		case p.change == hidden:
			d.reads.Hidden |= p.findings
		case p.change == answered:
			d.reads.Seen |= p.findings
		case !slices.Contains(d.unlike, p.findings):
			d.unlike = append(d.unlike, p.findings)
		}
	}
	return nil
}

// settle singles out one finding of each unlike pair. Each triples the solver's work, so it
// takes those first that are in the most pairs.
func (d *dependence) settle() envs.Reads {
	for {
		open := lo.Filter(d.unlike, func(pair envs.Set, _ int) bool { return pair&(d.reads.Seen|d.reads.Hidden) == 0 })
		if len(open) == 0 {
			return d.reads
		}
		pairs := make([]int, envs.MaxActions)
		for _, pair := range open {
			for finding := range pair.All() {
				pairs[finding]++
			}
		}
		d.reads.Seen |= 1 << slices.Index(pairs, slices.Max(pairs))
	}
}

// sameReward allows for the rounding of a sum that is taken in another order.
func sameReward(a, b float64) bool {
	bothNone := math.IsNaN(a) && math.IsNaN(b)
	return bothNone || math.Abs(a-b) <= 1e-12*max(math.Abs(a), 1)
}
