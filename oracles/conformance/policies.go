package conformance

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

const (
	sampledEpisodes = 2000
	// allowedErrors is in standard errors. It allows for the many means that are compared.
	allowedErrors = 5
)

func checkPolicies(oracle *oracles.Oracle) error {
	policies := oracle.Baselines()
	ideal := oracle.Earns()
	for seed, rate := range []float64{0.02, 0.1, 0.3, 1} {
		name := fmt.Sprintf("the oracle with a share %v of its actions random", rate)
		policies = append(policies, oracles.Baseline{Name: name, Policy: straying(oracle, rate, uint64(seed))})
	}
	for i, policy := range policies {
		report, err := oracle.Evaluate(policy.Policy, 0)
		if i > 0 && errors.Is(err, oracles.ErrTreeTooLarge) {
			continue
		}
		if err != nil {
			return err
		}
		value := report[envs.All].Value
		if !near(value, ideal) && (i == 0 || value > ideal) {
			return fmt.Errorf("%s is worth %v when played, and the solver says that the best policy is worth %v",
				policy.Name, value, ideal)
		}
		if err := checkSamples(oracle, policy, report); err != nil {
			return err
		}
	}
	return checkShares(oracle)
}

// checkSamples plays a policy on drawn cases of each group, against its exact report.
func checkSamples(oracle *oracles.Oracle, policy oracles.Baseline, report oracles.Report) error {
	for group, exact := range report.InOrder() {
		if err := checkSample(oracle, policy.Policy, group, exact.Value); err != nil {
			return fmt.Errorf("%s, on %v cases: %w", policy.Name, group, err)
		}
	}
	return nil
}

// straying is a fixed policy that leaves the oracle's at some share of the states.
func straying(oracle *oracles.Oracle, rate float64, seed uint64) envs.Policy {
	source := new(rand.PCG)
	random := rand.New(source)
	var legal []int
	return func(s envs.InfoState) int {
		source.Seed(seed, uint64(oracle.Graph().Node(s)))
		if random.Float64() >= rate {
			return oracle.Action(s)
		}
		legal = slices.AppendSeq(legal[:0], oracle.Env().Legal(s).All())
		return legal[random.IntN(len(legal))]
	}
}

func checkSample(oracle *oracles.Oracle, policy envs.Policy, group envs.Group, exact float64) error {
	env := oracle.Env()
	random := rand.NewPCG(3, uint64(group))
	values := make([]float64, sampledEpisodes)
	for i := range values {
		c := env.Draw(group, random)
		drawn := env.Spec().States[c.State].Group
		if group != envs.All && drawn != group {
			return fmt.Errorf("a drawn case is of the group %v", drawn)
		}
		for step := range envs.Steps(env, c, policy) {
			values[i] += step.Value()
		}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	// The second part is for outcomes too rare to have been drawn at all.
	allowed := allowedErrors * (deviation/math.Sqrt(sampledEpisodes) + 4*max(1, math.Abs(exact))/sampledEpisodes)
	if !(math.Abs(mean-exact) <= allowed) {
		return fmt.Errorf("sampled episodes are worth %.4g, and the exact value is %.4g", mean, exact)
	}
	return nil
}

// checkShares compares how often each pair of family and state is drawn.
func checkShares(oracle *oracles.Oracle) error {
	const draws = 10 * sampledEpisodes
	env := oracle.Env()
	random := rand.NewPCG(4, 4)
	states := len(env.Spec().States)
	expected := make([]float64, len(env.Spec().Families)*states)
	drawn := make([]float64, len(env.Spec().Families)*states)
	for _, root := range oracle.Graph().Roots() {
		expected[root.Family*states+root.State] += draws * root.P
	}
	for range draws {
		c := env.Draw(envs.All, random)
		drawn[c.Family*states+c.State]++
	}
	for i := range drawn {
		if math.Abs(drawn[i]-expected[i]) > allowedErrors*(math.Sqrt(expected[i])+min(math.Ceil(expected[i]), 1)) {
			return fmt.Errorf("%v of %d sampled cases are of %s in the state %s, and the roots say %.1f",
				drawn[i], draws, env.Spec().Families[i/states].Name, env.Spec().States[i%states].Name, expected[i])
		}
	}
	return nil
}
