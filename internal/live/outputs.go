package live

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// outputs gives each action one of the policy's.
//
// Where a function lists the open actions, some may belong to one case, as the answers to a question do.
// Those take the spare outputs, in their order, and the policy is shown their names.
type outputs struct {
	names  []string
	byName map[string]int32
	spare  int
}

// newOutputs takes the fixed actions, or without any finds those that the sample has on several cases.
func newOutputs(fixed []string, sample []trace) *outputs {
	o := &outputs{names: fixed}
	if len(fixed) == 0 {
		o.names = commonActions(sample)
	}
	o.byName = lo.SliceToMap(lo.Range(len(o.names)), func(i int) (string, int32) { return o.names[i], int32(i) })
	if len(fixed) == 0 {
		const room = 8 // for a trained policy, which gets to where blind play does not
		longest := 0
		for _, t := range sample {
			for _, r := range t.results {
				longest = max(longest, len(r.open))
			}
		}
		o.spare = longest + room
	}
	return o
}

// commonActions are open on a twentieth of the cases, and on at least two.
func commonActions(sample []trace) []string {
	byCase := lo.PartitionBy(sample, func(t trace) uint64 { return t.Detail })
	var met []string // once for each case
	for _, traces := range byCase {
		results := lo.FlatMap(traces, func(t trace, _ int) []result { return t.results })
		met = append(met, lo.Uniq(lo.FlatMap(results, func(r result, _ int) []string { return r.open }))...)
	}
	cases := lo.CountValues(met)
	common := lo.Filter(lo.Uniq(met), func(name string, _ int) bool { return cases[name] >= max(len(byCase)/20, 2) })
	return lo.Slice(common, 0, maxActions)
}

func (o *outputs) count() int { return len(o.names) + o.spare }

func (o *outputs) actions() []envs.Action {
	return lo.Times(o.count(), func(i int) envs.Action {
		if i < len(o.names) {
			return envs.Action{Name: o.names[i]}
		}
		return envs.Action{} // A spare one has no name until it is open.
	})
}

// menu is the actions that are open at a step.
type menu struct {
	names   []string
	outputs []int32 // of each
	legal   []uint64
}

func (o *outputs) menuOf(open []string) (*menu, error) {
	m := &menu{names: open, legal: make([]uint64, (o.count()+63)/64)}
	next := int32(len(o.names))
	for _, name := range open {
		output, isKnown := o.byName[name]
		if !isKnown {
			output = next
			next++
		}
		if int(output) == o.count() {
			return nil, fmt.Errorf("has over %d open actions that blind play seldom met, and the policy has no room "+
				"for more; have `actions` give fewer, or make it a list of them all", o.spare)
		}
		m.outputs = append(m.outputs, output)
		m.legal[output/64] |= 1 << (output % 64)
	}
	return m, nil
}

// placeOf returns that of an open output among the names.
func (m *menu) placeOf(output int) int {
	if output < len(m.outputs) && int(m.outputs[output]) == output {
		return output
	}
	return slices.Index(m.outputs, int32(output))
}
