// Package probe finds out what a user's reward depends on, by calling it on episodes that differ in one thing.
package probe

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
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
	envs.Episode
	change   change
	findings envs.Set // that the change is to
}

// Findings are what probing has shown of a reward.
type Findings struct {
	Reads envs.Reads
	// Order is set if the order of the questions has made a difference.
	Order *OrderMatters
}

// OrderMatters is an episode that earns otherwise with its questions in another order.
type OrderMatters struct {
	envs.Episode
	Earned, Reordered float64
}

// Reward probes a reward in an [envs.Interview], which score gives for some episodes. Unless order may matter, it stops
// at the first sign that it does.
func Reward(
	task *oracles.Task, orderMayMatter bool, score func([]envs.Episode) ([]float64, error),
) (Findings, error) {
	var found dependence
	for chunk := range slices.Chunk(Sample(task, probedEpisodes), 32) {
		probes := lo.FlatMap(chunk, func(e envs.Episode, _ int) []probe { return probesOf(task.Env(), e) })
		earned, err := score(lo.Map(probes, func(p probe, _ int) envs.Episode { return p.Episode }))
		if err != nil {
			return Findings{}, err
		}
		found.add(probes, earned)
		if found.order != nil && !orderMayMatter {
			break
		}
	}
	return Findings{Reads: found.settle(), Order: found.order}, nil
}

func probesOf(env envs.Env, e envs.Episode) []probe {
	spec := env.Spec()
	c := e.Final.Case
	questions := e.Actions[:len(e.Actions)-1]
	probes := []probe{{Episode: e}}
	add := func(how change, findings envs.Set, c envs.Case, questions []int) {
		changed := envs.Play(env, c, envs.Script(append(slices.Clip(questions), e.Final.Action)))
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
func withAnotherValue(spec *envs.Spec, e envs.Episode, finding int) envs.Case {
	c := e.Final.Case
	values := len(spec.Values(finding))
	step := 1 + (len(e.Actions)+e.Actions[0]+c.Findings.Len())%max(values-1, 1)
	return spec.WithValue(c, finding, (spec.Value(c, finding)+step)%values)
}

func findingOf(spec *envs.Spec, question int) envs.Set { return 1 << spec.Actions[question].Finding }

// dependence is what probing has found.
type dependence struct {
	reads envs.Reads
	order *OrderMatters
	// unlike holds the pairs of findings of which one earns more than the other.
	unlike []envs.Set
}

func (d *dependence) add(probes []probe, earned []float64) {
	first := 0
	for i, p := range probes {
		switch {
		case p.change == original:
			first = i
		case SameReward(earned[first], earned[i]):
		case p.change == reordering:
			found := &OrderMatters{Episode: probes[first].Episode, Earned: earned[first], Reordered: earned[i]}
			d.order = cmp.Or(d.order, found)
		case p.change == hidden:
			d.reads.Hidden |= p.findings
		case p.change == answered:
			d.reads.Seen |= p.findings
		case !slices.Contains(d.unlike, p.findings):
			d.unlike = append(d.unlike, p.findings)
		}
	}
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

// SameReward allows for the rounding of a sum that is taken in another order.
func SameReward(a, b float64) bool {
	bothNone := math.IsNaN(a) && math.IsNaN(b)
	return bothNone || math.Abs(a-b) <= 1e-12*max(math.Abs(a), 1)
}
