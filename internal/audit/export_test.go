package audit

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// Margins returns every margin that the audit weighs, by point and commit.
func Margins(oracle *oracles.Oracle, reward rewards.Reward) (map[*oracles.Branch]map[int]float64, error) {
	points, err := decisionPoints(oracle, reward, objective{})
	margins := map[*oracles.Branch]map[int]float64{}
	for _, at := range points {
		margins[at.Branch] = map[int]float64{}
		for _, d := range at.deviations {
			margins[at.Branch][d.action] = d.margin(reward.Weights())
		}
	}
	return margins, err
}

// OptimalPolicy returns the policy that the audit describes.
func OptimalPolicy(oracle *oracles.Oracle, reward rewards.Reward) (envs.Policy, error) {
	var solution *oracles.Solution
	var err error
	for solution, err = range solutions(reward, oracle, objective{}, [][]float64{reward.Weights()}) {
		break
	}
	return solution.Action, err
}

// Pulls returns the pull on every commit that the audit weighs, by point and commit.
func Pulls(
	oracle *oracles.Oracle,
	reward rewards.Reward,
	estimator Estimator,
) (map[*oracles.Branch]map[int]float64, error) {
	points, err := decisionPoints(oracle, reward, Training{Estimator: estimator}.objective(oracle))
	pulls := map[*oracles.Branch]map[int]float64{}
	for _, at := range points {
		pulls[at.Branch] = map[int]float64{}
		for _, d := range at.deviations {
			pulls[at.Branch][d.action] = d.pull(reward.Weights(), estimator)
		}
	}
	return pulls, err
}

// SampledPayouts samples them, though they could be exact.
func SampledPayouts(
	oracle *oracles.Oracle,
	b rewards.Reward,
	training Training,
	policies ...envs.Policy,
) ([]*Payout, error) {
	return sampledPayouts(b, oracle, training.objective(oracle), policies)
}
