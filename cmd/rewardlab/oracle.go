package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/oracles"
)

func oracleCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "oracle ENV",
		Short:   "Print the exact figures of an environment's oracle and baselines",
		Example: "  rewardlab oracle refill",
		Args:    oneArgument("environment, by name or path"),
		RunE: func(_ *cobra.Command, args []string) error {
			oracle, err := loadOracle(args[0])
			if err != nil {
				return err
			}
			return showOracle(oracle, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every metric, instead of a table")
	return cmd
}

func loadOracle(name string) (*oracles.Oracle, error) {
	file, err := configs.Find(configs.Env, name, "")
	if err != nil {
		return nil, err
	}
	env, err := envs.Parse(file.Path, file.Data)
	if err != nil {
		return nil, err
	}
	return oracles.New(env)
}

func showOracle(oracle *oracles.Oracle, asJSON bool) error {
	exact := func(figure float64) string { return fmt.Sprintf("%.6f", figure) }
	policies, text := map[string]oracles.Report{}, newTable(2, "policy", "group", "share", "value", "asks")
	for _, baseline := range oracle.Baselines() {
		report, err := oracle.Evaluate(baseline.Policy, experiments.DefaultSettings().Eval.Tolerance)
		if err != nil {
			return failed(fmt.Errorf("%s: %w", baseline.Name, err))
		}
		policies[baseline.Name] = report
		for group, m := range report.InOrder() {
			text.add(baseline.Name, group, exact(m.Share), exact(m.Value), exact(m.Asks))
		}
	}
	headroom := max(policies["oracle"][envs.All].Value-policies["best_checklist"][envs.All].Value, 0) // not -1e-17
	return show(asJSON, map[string]any{"headroom": headroom, "policies": policies},
		fmt.Sprintf("%s\nHeadroom, the oracle's value over the best checklist's: %s\n", text, exact(headroom)))
}
