package audit_test

import (
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

const groupSize = 5

// departures builds the batch that the audit reasons about. Each group is one case, on
// which the first episode leaves the oracle at one state, and the others follow it.
type departures struct {
	estimator.Batch
	oracle *oracles.Oracle
	reward rewards.Reward
	states map[envs.InfoState]int32

	// These have an entry for each group.
	p                    []float64
	departing, following []int32 // the turn at that state, in the first episode and in the second
}

func newDepartures(
	oracle *oracles.Oracle, reward rewards.Reward, worlds []envtest.World, at envs.InfoState, commit int,
) *departures {
	d := &departures{oracle: oracle, reward: reward, states: map[envs.InfoState]int32{}}
	d.Batch = estimator.Batch{GroupSize: groupSize, Starts: []int32{0}}
	for _, term := range reward {
		d.Terms = append(d.Terms, estimator.Term{Weight: term.Weight})
	}
	for _, world := range worlds {
		if !d.reaches(world.Case, at) {
			continue
		}
		d.p = append(d.p, world.P)
		d.departing = append(d.departing, int32(len(d.TurnRewards))+at.Turn)
		d.play(world.Case, func(s envs.InfoState) int { return lo.Ternary(s == at, commit, oracle.Action(s)) })
		d.following = append(d.following, int32(len(d.TurnRewards))+at.Turn)
		for range groupSize - 1 {
			d.play(world.Case, oracle.Action)
		}
	}
	d.Values = make([]float64, len(d.TurnRewards))
	return d
}

func (d *departures) steps(c envs.Case, policy envs.Policy) (steps []envs.Transition) {
	step := envs.Transition{Case: c, To: d.oracle.Env().Start(c)}
	for !step.Done {
		step.From = step.To
		step.Action = policy(step.From)
		d.oracle.Env().Step(&step)
		steps = append(steps, step)
	}
	return steps
}

func (d *departures) reaches(c envs.Case, at envs.InfoState) bool {
	return slices.ContainsFunc(d.steps(c, d.oracle.Action), func(step envs.Transition) bool { return step.From == at })
}

func (d *departures) play(c envs.Case, policy envs.Policy) {
	steps := d.steps(c, policy)
	for k, term := range d.reward {
		earned := lo.SumBy(steps, func(step envs.Transition) float64 { return term.Reward(&step) })
		d.Terms[k].Rewards = append(d.Terms[k].Rewards, earned)
	}
	d.Rewards = append(d.Rewards, lo.SumBy(steps, func(step envs.Transition) float64 { return d.reward.Sum(&step) }))
	for _, step := range steps {
		if !lo.HasKey(d.states, step.From) {
			d.states[step.From] = int32(len(d.states))
		}
		d.States = append(d.States, d.states[step.From])
		d.TurnRewards = append(d.TurnRewards, d.reward.Sum(&step))
	}
	d.Starts = append(d.Starts, int32(len(d.TurnRewards)))
}

// meanAdvantage is that of the departure, as the trainer's own estimator gives it. An estimator
// without groups has a baseline for the whole batch, which moves no action, and is taken out.
func (d *departures) meanAdvantage(name string, trained estimator.Estimator) (total float64) {
	byTurn := trained.Traits().ByTurn
	advantages := make([]float64, lo.Ternary(byTurn, len(d.TurnRewards), len(d.Rewards)))
	trained.Estimate(advantages, &d.Batch)
	for group, p := range d.p {
		switch {
		case !byTurn:
			total += p * advantages[group*groupSize]
		case name == "gigpo":
			total += p * advantages[d.departing[group]]
		default:
			total += p * (advantages[d.departing[group]] - advantages[d.following[group]])
		}
	}
	return total / lo.Sum(d.p)
}

func TestTheAuditPullsAsEachEstimatorDoes(t *testing.T) {
	decided := 0
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		oracle := solved(t, env)
		reward := bind(t, oracle, rewards.Settings{
			"outcome":          {Weight: rewards.Flat(1)},
			"information_gain": {Weight: rewards.Flat(rapid.SampledFrom([]float64{0.2, 3}).Draw(t, "credit"))},
		})
		name := rapid.SampledFrom(estimator.Names()).Draw(t, "estimator")
		trained := estimator.New(name, estimator.Options{
			Scaling:     rapid.SampledFrom([]string{estimator.ScaleByGroup, estimator.ScaleByNone}).Draw(t, "scaling"),
			Aggregation: rapid.SampledFrom(estimator.Aggregations).Draw(t, "aggregation"),
			Gamma:       rapid.SampledFrom([]float64{1, 0.6}).Draw(t, "gamma"),
			Lam:         1,
			StepWeight:  0.5,
			GroupSize:   groupSize,
		})
		pulls, err := audit.Pulls(oracle, reward, trained.Traits().Audit)
		require.NoError(t, err)
		for at, byCommit := range pulls {
			for commit, pull := range byCommit {
				got := newDepartures(oracle, reward, worlds, at.State, commit).meanAdvantage(name, trained)
				if name == "gigpo" {
					require.InDelta(t, pull, got, 0.01)
				}
				if math.Abs(pull) > 0.02 { // Nearer to 0, the floor under a deviation can decide.
					decided++
					require.Equal(t, pull > 0, got > 0, "the audit has %v, and training %v", pull, got)
				}
			}
		}
	})
	assert.Greater(t, decided, 100)
}

func TestUnderADiscountTheBestPolicyEarnsTheMostOfTheDiscountedReward(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		oracle := solved(t, env)
		training := audit.Training{Estimator: audit.Estimator{Discount: 0.3}}
		variant := audit.Weighting{Weights: []float64{1}, Training: training}
		audits, err := audit.Run(bind(t, oracle, outcome), oracle, variant)
		require.NoError(t, err)
		want := envtest.BruteForce(env, worlds, func(step *envs.Transition) float64 {
			return math.Pow(0.7, float64(step.From.Turn)) * step.Value()
		})
		require.InDelta(t, want, audits[0].Earns, 1e-9)
	})
}
