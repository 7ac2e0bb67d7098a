package rewards

import "github.com/rewardlab/rewardlab/oracles"

// Margins returns every margin that the audit weighs, by point and commit.
func Margins(oracle *oracles.Oracle, reward Reward) (map[*oracles.Branch]map[int]float64, error) {
	points, err := decisionPoints(oracle, reward, lens{})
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
func OptimalPolicy(oracle *oracles.Oracle, reward Reward) (oracles.Policy, error) {
	var solution *oracles.Solution
	var err error
	for solution, err = range reward.solutions(oracle, lens{}, [][]float64{reward.Weights()}) {
		break
	}
	return solution.Action, err
}

// Pulls returns the pull on every commit that the audit weighs, by point and commit.
func Pulls(oracle *oracles.Oracle, reward Reward, estimator Estimator) (map[*oracles.Branch]map[int]float64, error) {
	points, err := decisionPoints(oracle, reward, Training{Estimator: estimator}.lens(oracle))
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
func SampledPayouts(oracle *oracles.Oracle, b Reward, training Training, policies ...oracles.Policy) ([]*Payout, error) {
	return b.sampledPayouts(oracle, training.lens(oracle), policies)
}
