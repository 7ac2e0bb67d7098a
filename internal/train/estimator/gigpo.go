package estimator

import (
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// gigpo is from Feng et al. (2025), "Group-in-Group Policy Optimization". A turn's advantage
// has two parts. One sets its episode's reward against those of all its group's turns. The
// other sets its discounted return against those of its group's turns in the same state.
type gigpo struct {
	Options
	returns []float64 // by turn
	byState []peers
}

func newGiGPO(options Options) Estimator { return &gigpo{Options: options} }

func (g *gigpo) Estimate(advantages []float64, batch *Batch) {
	g.returns = slices.Grow(g.returns[:0], cap(advantages))[:len(advantages)]
	g.byState = slices.Grow(g.byState[:0], cap(advantages))[:slices.Max(batch.States)+1]
	batch.setReturns(g.returns, g.Gamma)
	for number := range batch.Groups() {
		g.setEpisodeParts(advantages, batch, number)
		first := batch.Starts[number*batch.GroupSize]
		end := batch.Starts[(number+1)*batch.GroupSize]
		g.addStepParts(advantages[first:end], g.returns[first:end], batch.States[first:end])
	}
}

// setEpisodeParts counts an episode's reward once for each of its turns, as the authors' code does.
func (g *gigpo) setEpisodeParts(advantages []float64, batch *Batch, number int) {
	first := number * batch.GroupSize
	var all peers
	for i, reward := range batch.Group(number) {
		all.add(reward, len(batch.inEpisode(advantages, first+i)))
	}
	for i, reward := range batch.Group(number) {
		fill(batch.inEpisode(advantages, first+i), g.against(&all, reward))
	}
}

// addStepParts takes the turns of one group.
func (g *gigpo) addStepParts(advantages, returns []float64, states []int32) {
	for _, state := range states {
		g.byState[state] = peers{}
	}
	for turn, state := range states {
		g.byState[state].add(returns[turn], 1)
	}
	for turn, state := range states {
		advantages[turn] += g.StepWeight * g.against(&g.byState[state], returns[turn])
	}
}

// against returns a value less the mean of its peers, divided by their deviation if groups
// are scaled. Peers that are all equal, as one alone is, give 0.
func (g *gigpo) against(p *peers, value float64) float64 {
	const floor = 1e-6 // as in the authors' code
	if p.squares < EqualRange*EqualRange {
		return 0
	}
	if g.Scaling == ScaleByNone {
		return value - p.mean
	}
	return (value - p.mean) / (math.Sqrt(p.squares/(p.count-1)) + floor)
}

func (g *gigpo) Traits() Traits {
	return Traits{
		ByTurn:      true,
		ReadsStates: true,
		Keys:        []string{"scale_rewards", "gamma", "step_advantage_w"},
		Audit: audit.Estimator{
			ScalesGroups: g.Scaling == ScaleByGroup,
			Discount:     1 - g.Gamma,
			GiGPO:        audit.GiGPO{GroupSize: g.GroupSize, StepWeight: g.StepWeight},
		},
	}
}

// peers keeps the mean of some values, and the sum of their squared distances from it, by
// the running method of Welford (1962).
type peers struct{ count, mean, squares float64 }

func (p *peers) add(value float64, times int) {
	distance := value - p.mean
	p.count += float64(times)
	p.mean += distance * (float64(times) / p.count)
	p.squares += distance * (value - p.mean) * float64(times)
}
