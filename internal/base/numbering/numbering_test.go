package numbering_test

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/internal/base/numbering"
	"github.com/rewardlab/rewardlab/internal/envtest"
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

// Each numbering has several ways to rank, and its waves must suit a solver that goes backwards.
func TestShortcutsWavesAndBlocksAgreeWithTheRanks(t *testing.T) {
	yesOrNo, _ := numbering.Pack(slices.Repeat([]int{2}, 13))
	named, _ := numbering.Pack([]int{3, 2, 2, 4, 2, 2, 2, 2, 2, 3, 2, 2, 2})
	type digits = []numbering.Digits
	for name, n := range map[string]*numbering.Numbering{
		"places": numbering.New(yesOrNo, 9, digits{{Tracked: 0x1379}, {Tracked: 0x5}}),
		"groups": numbering.New(yesOrNo, 6, digits{{Tracked: 0xdfe, Noise: []uint64{0x1, 0x1200}}}),
		"named":  numbering.New(named, 5, digits{{Known: 1 << 12, Tracked: 0x3ff, Noise: []uint64{0xc00}}}),
	} {
		t.Run(name, func(t *testing.T) {
			places := placesInWaves(t, n)
			for rank := range uint64(n.Size) {
				requireAgreementAt(t, n, rank, places)
			}
		})
	}
}

type placeInWaves struct {
	wave int
	span numbering.Span
}

// placesInWaves requires that the waves have each rank once.
func placesInWaves(t *testing.T, n *numbering.Numbering) map[uint64]placeInWaves {
	t.Helper()
	places := map[uint64]placeInWaves{}
	total := 0
	for wave, spans := range n.Waves() {
		for _, span := range spans {
			total += span.End - span.First
			for rank := span.First; rank < span.End; rank++ {
				places[uint64(rank)] = placeInWaves{wave, span}
			}
		}
	}
	require.Equal(t, []int{int(n.Size), int(n.Size)}, []int{total, len(places)})
	require.NotEmpty(t, n.Waves()[1])
	return places
}

func requireAgreementAt(t *testing.T, n *numbering.Numbering, rank uint64, places map[uint64]placeInWaves) {
	t.Helper()
	s := n.State(rank)
	family := &n.Families[s.Family]
	require.Equal(t, rank, n.Rank(s))
	left := n.Questions - bits.OnesCount64(s.Asked&family.Tracked)
	first := n.Rank(numbering.State{Family: s.Family, Asked: s.Asked & family.Tracked, Answers: s.Answers})
	require.Equal(t, bits.OnesCount64(s.Asked&^family.Tracked), family.NoiseWords(left)[rank-first])
	for open := family.Tracked &^ s.Asked; open != 0 && bits.OnesCount64(s.Asked) < n.Questions; open &= open - 1 {
		next := places[n.Rank(numbering.State{Family: s.Family, Asked: s.Asked | open&-open, Answers: s.Answers})]
		if next != places[rank] && next.wave != places[rank].wave+1 {
			t.Fatalf("rank %d, in %v, leads to %v", rank, places[rank], next)
		}
	}
}
