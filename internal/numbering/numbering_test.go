package numbering_test

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/numbering"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func randomDigits(t *rapid.T, findings int) numbering.Digits {
	var sets [4]uint64
	for f := range findings {
		sets[rapid.IntRange(0, 3).Draw(t, "kind")] |= 1 << f
	}
	return numbering.Digits{Known: sets[0], Tracked: sets[1], Noise: sets[2:]}
}

// explore asks every question in every order, and notes the ranks that it meets.
func explore(t *rapid.T, n *numbering.Numbering, s numbering.State, met map[uint64]bool) {
	rank := n.Rank(s)
	met[rank] = true
	if bits.OnesCount64(s.Asked) == n.Questions {
		return
	}
	for f, field := range n.Packing {
		if (s.Asked|n.Families[s.Family].Known)>>f&1 != 0 {
			continue
		}
		for value := range field.Values {
			answers := n.Packing.With(s.Answers, f, value)
			next := numbering.State{Family: s.Family, Asked: s.Asked | 1<<f, Answers: answers}
			require.Greater(t, n.Rank(next), rank)
			explore(t, n, next, met)
		}
	}
}

func starts(n *numbering.Numbering, family int) []numbering.State {
	all := []numbering.State{{Family: family}}
	for f, field := range n.Packing {
		if n.Families[family].Known>>f&1 == 0 {
			continue
		}
		for _, s := range all {
			for value := 1; value < field.Values; value++ {
				all = append(all, numbering.State{Family: family, Answers: n.Packing.With(s.Answers, f, value)})
			}
		}
	}
	return all
}

func TestTheRanksAreJustTheStatesThatCanBeReached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		packing, _ := numbering.Pack(rapid.SliceOfN(rapid.IntRange(1, 5), 1, 4).Draw(t, "values"))
		families := []numbering.Digits{randomDigits(t, len(packing)), randomDigits(t, len(packing))}
		n := numbering.New(packing, rapid.IntRange(0, 3).Draw(t, "questions"), families)
		met := map[uint64]bool{}
		for _, start := range append(starts(n, 0), starts(n, 1)...) {
			explore(t, n, start, met)
		}
		require.Len(t, met, int(n.Size))
		for rank := range uint64(n.Size) {
			require.True(t, met[rank])
			require.Equal(t, rank, n.Rank(n.State(rank)))
		}
	})
}

func TestFewQuestionsNeedFewRanks(t *testing.T) {
	values := make([]int, 30)
	for f := range values {
		values[f] = 2
	}
	packing, detailBits := numbering.Pack(values)
	assert.Zero(t, detailBits)
	assert.Equal(t, 1.0+30*2, numbering.New(packing, 1, []numbering.Digits{{Tracked: 1<<30 - 1}}).Size)
}
