package advice_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
)

// Two questions fit in an episode, and the side says which other to ask.
const sidesDefinition = `name: sides
ask_cost: 0.01
max_turns: 3
cases: {file: cases.csv, state: state, split: split}
findings: [{name: side}, {name: left}, {name: right}]
actions: [{name: wait}, {name: treat}]
states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: low, utility: [0, 1]}]
`

// sidesRows has each combination of the answers so many times.
func sidesRows(split string, copies int, isIll func(side, left, right int) bool) string {
	rows := ""
	for i := range 8 {
		state := map[bool]string{true: "ill", false: "well"}[isIll(i&1, i>>1&1, i>>2)]
		rows += fmt.Sprintf("%s,%s,%d,%d,%d\n", split, state, i&1, i>>1&1, i>>2)
	}
	return strings.Repeat(rows, copies)
}

func TestATableIsWorthAStudyOnlyIfItsHeldOutRowsSaySo(t *testing.T) {
	bySide := func(side, left, right int) bool { return []int{left, right}[side] == 1 }
	byChance := func(side, left, right int) bool { return (side+left+right)%2 == 1 }
	for heldOut, want := range map[string]string{
		sidesRows("test", 10, bySide):   "Worth a study",
		sidesRows("test", 1, bySide):    "The held-out rows do not show",
		sidesRows("test", 10, byChance): "The held-out rows do not show",
	} {
		table := "split,state,side,left,right\n" + sidesRows("train", 5, bySide) + heldOut
		env, err := envtest.FromTable(t.TempDir(), sidesDefinition, table)
		require.NoError(t, err)
		oracle, err := oracles.New(env)
		require.NoError(t, err)
		headroom, err := advice.MeasureHeadroom(oracle)
		require.NoError(t, err)
		assert.Greater(t, headroom.Total, 0.2)
		assert.Contains(t, headroom.Verdict(), want)
	}
}
