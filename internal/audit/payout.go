package audit

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// Payout is what a reward pays one policy in an average episode, on the cases that training draws
// and with any discount that it applies. Each term is counted at its weight.
type Payout struct {
	Total float64            `json:"total"`
	Terms map[string]float64 `json:"terms"`
	// ByAction splits each term that has paid before an episode's last step.
	ByAction map[string]map[string]float64 `json:"by_action"`

	byCase []float64 // the total on each sampled case, or nil if it is exact
}

// Earnings set the payouts of some policies side by side. One that is not known is nil.
type Earnings struct {
	BestValue *Payout `json:"best_value"`
	BestPaid  *Payout `json:"best_paid"`
	Pilots    *Payout `json:"pilots"`
}

// casesOfAGroup is how many of each risk group a sampled payout is taken on.
const casesOfAGroup = 512

// Payouts returns what the reward pays each of some policies. They are exact if the reward can be
// solved and the policies walked, and else sampled, all on the same cases.
func Payouts(
	reward rewards.Reward, oracle *oracles.Oracle, training Training, policies ...envs.Policy,
) ([]*Payout, error) {
	aim := training.objective(oracle)
	exact, err := reward.Exact(training.Estimator.ByTerm)
	if errors.Is(err, rewards.ErrFunction) {
		return nil, err
	}
	if err == nil {
		payouts, err := walkedPayouts(exact, oracle, aim, exact.Weights(), policies...)
		if err == nil {
			return payouts, nil
		}
	}
	own, release := reward.ForRun(0)
	defer release()
	return sampledPayouts(own, oracle, aim, policies)
}

func walkedPayouts(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, weights []float64, policies ...envs.Policy,
) ([]*Payout, error) {
	reading, err := oracle.Reading(reward.Reads())
	if err != nil {
		return nil, err
	}
	payouts := make([]*Payout, len(policies))
	return payouts, cores.Share(len(policies), func(i int) error {
		paid := newLedger(reward, oracle, aim, weights)
		err := reading.Walk(policies[i], func(p float64, t *envs.Transition) {
			for k := range reward {
				paid.add(k, t, p*reward[k].Reward(t))
			}
		})
		payouts[i] = paid.payout()
		return err
	})
}

func sampledPayouts(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, policies []envs.Policy,
) ([]*Payout, error) {
	const casesOfABatch = 32
	ledgers := lo.Times(len(policies), func(int) *ledger { return newLedger(reward, oracle, aim, reward.Weights()) })
	byCase := make([][]float64, len(policies))
	random := rand.NewPCG(4, 0)
	for _, group := range slices.Repeat(oracle.Groups(), casesOfAGroup/casesOfABatch) {
		// A function may compare the episodes of a batch, so those of one case stand together.
		var episodes []envs.Episode
		for range casesOfABatch {
			drawn := oracle.Draw(group, random)
			for _, policy := range policies {
				episodes = append(episodes, envs.Play(oracle.Env(), drawn, policy))
			}
		}
		scores, err := reward.Score(oracle.Env(), episodes)
		if err != nil {
			return nil, err
		}
		for i, episode := range episodes {
			policy := i % len(policies)
			weight := oracle.Share(group) / casesOfAGroup
			total := ledgers[policy].addEpisode(episode.Steps(oracle.Env()), scores[i], weight)
			byCase[policy] = append(byCase[policy], total)
		}
	}
	return lo.Map(ledgers, func(paid *ledger, i int) *Payout {
		payout := paid.payout()
		payout.byCase = byCase[i]
		return payout
	}), nil
}

// ledger adds up a payout.
type ledger struct {
	reward   rewards.Reward
	weights  []float64
	actions  []envs.Action
	counts   oracles.Reward // how much training makes of a payment on a step
	paid     [][]float64    // by term and action
	stepwise []bool         // by term
}

func newLedger(reward rewards.Reward, oracle *oracles.Oracle, aim objective, weights []float64) *ledger {
	actions := oracle.Env().Spec().Actions
	return &ledger{
		reward:   reward,
		weights:  weights,
		actions:  actions,
		counts:   aim.reweigh(func(*envs.Transition) float64 { return 1 }),
		paid:     lo.Times(len(reward), func(int) []float64 { return make([]float64, len(actions)) }),
		stepwise: make([]bool, len(reward)),
	}
}

// add enters a term's payment on a step, and returns what that adds to the total.
func (l *ledger) add(term int, t *envs.Transition, paid float64) float64 {
	if paid == 0 {
		return 0
	}
	counted := l.weights[term] * l.counts(t) * paid
	l.paid[term][t.Action] += counted
	l.stepwise[term] = l.stepwise[term] || !t.Done
	return counted
}

// addEpisode enters the payments on each step of an episode that has some weight. A term that abstains pays 0.
func (l *ledger) addEpisode(steps iter.Seq[*envs.Transition], byTurn [][]float64, weight float64) (total float64) {
	for step := range steps {
		for term, paid := range byTurn[0] {
			if !math.IsNaN(paid) {
				total += l.add(term, step, weight*paid)
			}
		}
		byTurn = byTurn[1:]
	}
	return total
}

func (l *ledger) payout() *Payout {
	payout := &Payout{Terms: map[string]float64{}, ByAction: map[string]map[string]float64{}}
	for k, term := range l.reward {
		payout.Terms[term.Label] = floats.Sum(l.paid[k])
		payout.Total += payout.Terms[term.Label]
		if !l.stepwise[k] {
			continue
		}
		byAction := map[string]float64{}
		for action, paid := range l.paid[k] {
			if paid != 0 {
				byAction[l.actions[action].Name] += paid
			}
		}
		payout.ByAction[term.Label] = byAction
	}
	return payout
}

// MeanPayout is that of an even mixture of some policies, which [Payouts] has paid together.
func MeanPayout(payouts []*Payout) *Payout {
	share := 1 / float64(len(payouts))
	mean := &Payout{Terms: map[string]float64{}, ByAction: map[string]map[string]float64{}}
	if payouts[0].byCase != nil {
		mean.byCase = make([]float64, len(payouts[0].byCase))
	}
	for _, payout := range payouts {
		mean.Total += share * payout.Total
		floats.AddScaled(mean.byCase, share, payout.byCase)
		for term, paid := range payout.Terms {
			mean.Terms[term] += share * paid
		}
		for term, byAction := range payout.ByAction {
			mean.ByAction[term] = lo.Assign(mean.ByAction[term])
			for action, paid := range byAction {
				mean.ByAction[term][action] += share * paid
			}
		}
	}
	return mean
}

// Exceeds reports whether a payout is more than another that [Payouts] gave with it. If they
// were sampled, it must be so by two standard errors.
func (p *Payout) Exceeds(other *Payout) bool {
	doubt := equalRewards * max(math.Abs(p.Total), math.Abs(other.Total))
	if p.byCase != nil {
		differences := floats.SubTo(make([]float64, len(p.byCase)), p.byCase, other.byCase)
		doubt += 2 * stat.StdDev(differences, nil) * math.Sqrt(float64(len(differences)))
	}
	return p.Total-other.Total > doubt
}
