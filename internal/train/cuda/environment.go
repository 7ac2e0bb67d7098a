package cuda

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// MaxInputs is the most that the network may have: the kernels name one, or the bias, by a byte.
const MaxInputs = 255

// firstOutcomes numbers the values of one finding after another. It ends with their count.
func firstOutcomes(spec *envs.Spec) []int {
	firsts := []int{0}
	for f := range spec.Findings {
		firsts = append(firsts, firsts[f]+len(spec.Values(f)))
	}
	return firsts
}

func uploadEnv(m *memory, env envs.Interview, oracle *Table) environment {
	spec := env.Spec()
	utilities := env.Utilities()
	commits := len(utilities[0])
	questions := spec.Actions[commits:]
	e := environment{
		Families:    int32(len(spec.Families)),
		Findings:    int32(len(spec.Findings)),
		Commits:     int32(commits),
		States:      int32(len(spec.States)),
		MaxTurns:    int32(spec.MaxTurns),
		Questions:   int32(len(questions)),
		Known:       uint64(spec.Known),
		Oracle:      oracle.upload(m),
		Costs:       upload(m, mapped(questions, func(a envs.Action) float64 { return a.Cost })),
		Utility:     upload(m, slices.Concat(utilities...)),
		StateGroups: upload(m, mapped(spec.States, func(s envs.State) int32 { return int32(s.Group) })),
		Relevant:    upload(m, mapped(spec.Families, func(f envs.Family) uint64 { return uint64(f.Relevant) })),
	}
	for i, action := range spec.Actions {
		if action.Role == envs.Hedge {
			e.Hedges |= 1 << i
		}
	}
	outcomes := firstOutcomes(spec)
	e.Outcomes = int32(outcomes[len(spec.Findings)])
	e.Fields = upload(m, lo.Times(len(spec.Findings), func(f int) field {
		packed := oracle.numbers.Packing[f]
		return field{
			Mask:         packed.Mask,
			Shift:        int32(packed.Shift),
			Values:       int32(packed.Values),
			FirstOutcome: int32(outcomes[f]),
		}
	}))
	e.uploadPopulation(m, env.Population())
	e.uploadInputs(m, env)
	return e
}

func (e *environment) uploadPopulation(m *memory, population *envs.Population) {
	e.Cumulative = upload(m, population.Cumulative)
	e.Tails = upload(m, slices.Concat(population.Tails...))
	e.Classes = upload(m, mapped(population.Classes, func(c envs.Class) caseClass {
		return caseClass{
			Known:    uint64(c.Known),
			Findings: uint64(c.Findings),
			Detail:   c.Detail,
			Family:   int32(c.Family),
			State:    int32(c.State),
		}
	}))
	for group := range envs.All {
		e.Bounds[group+1] = int32(population.Bounds[group+1])
		if e.Bounds[group+1] > e.Bounds[group] {
			e.Groups[e.GroupCount] = int32(group)
			e.GroupCount++
		}
	}
}

func (e *environment) uploadInputs(m *memory, env envs.Interview) {
	spec := env.Spec()
	starts := []int32{0}
	var list []int32
	mostOfOne := 1
	for f := range spec.Findings {
		for value := range spec.Values(f) {
			list = append(list, env.AnswerInputs(f, value)...)
			starts = append(starts, int32(len(list)))
			mostOfOne = max(mostOfOne, len(env.AnswerInputs(f, value)))
		}
	}
	e.Inputs = int32(spec.Inputs)
	e.MostOnes = int32(1 + (spec.MaxTurns-1+spec.Known.Len())*mostOfOne) // The 1 is the family's.
	e.ListsInputs = lo.Ternary[int32](spec.Named()|spec.Known != 0, 1, 0)
	e.InputStarts = upload(m, starts)
	e.InputList = upload(m, list)
}
