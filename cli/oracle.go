package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/sweep"
)

func oracleCommand(program Options) *cobra.Command {
	var asJSON, tree bool
	cmd := &cobra.Command{
		Use:     "oracle ENV",
		Short:   "Print the exact figures of an environment's oracle and baselines",
		Example: "  rewardlab oracle refill",
		Args:    oneArgument("environment, by name or path"),
		RunE: func(_ *cobra.Command, args []string) error {
			env, warnings, err := sweep.FindEnv(args[0], program.Envs...)
			if errors.Is(err, sweep.ErrInPython) {
				return fmt.Errorf("oracle %w, which can only be played; `audit` trains a reference for it", err)
			}
			if err != nil {
				return err
			}
			warn(warnings...)
			oracle, err := oracles.New(env)
			if err != nil {
				return err
			}
			warn(holdout.Warnings(oracle.Task)...)
			if tree {
				return showOracleTree(oracle, asJSON)
			}
			return showOracle(oracle, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every metric, instead of a table")
	cmd.Flags().BoolVar(&tree, "tree", false, "print the oracle's decision tree instead")
	return cmd
}

func showOracleTree(oracle *oracles.Oracle, asJSON bool) error {
	tree, err := newTreeView(oracle, oracle.Action)
	if err != nil {
		return failed(err)
	}
	data := map[string]any{"tree": tree.data(tree.roots)}
	heldOut, err := addHeldOut(data, oracle.Task, oracle.Action)
	if err != nil {
		return failed(err)
	}
	return show(asJSON, data, heldOut+"Percentages are of the family's cases.\n"+tree.text(0))
}

func showOracle(oracle *oracles.Oracle, asJSON bool) error {
	headroom, err := advice.MeasureHeadroom(oracle)
	if err != nil {
		return failed(err)
	}

	var names []string
	var reports []oracles.Report
	figures := newTable(2, "policy", "group", "share", "value", "asks")
	for _, baseline := range oracle.Baselines() {
		report := headroom.Policies[baseline.Name]
		names = append(names, baseline.Name)
		reports = append(reports, report)
		for group, m := range report.InOrder() {
			figures.add(baseline.Name, group, amount(m.Share), amount(m.Value), amount(m.Asks))
		}
	}
	if headroom.HeldOut != nil {
		figures = heldOutTable(names, headroom)
	}
	sections := []string{
		figures.String() + describeRows(oracle.Task),
		extrasTable(names, reports...),
		describeHeadroom(oracle.Env().Spec(), headroom),
	}
	return show(asJSON, headroom, strings.Join(lo.Compact(sections), "\n"))
}

// describeHeadroom is empty for an environment that has nothing to set beside its oracle.
func describeHeadroom(spec *envs.Spec, h *advice.Headroom) string {
	families := newTable(1, "family", "share", "oracle", h.Best, "headroom")
	for _, family := range spec.Families {
		room := h.Families[family.Name]
		families.add(family.Name, amount(room.Share), amount(room.Oracle), amount(room.Baseline), amount(room.Headroom))
	}
	switch {
	case lo.HasKey(h.Policies, "best_checklist"):
		return fmt.Sprintf("%s\nHeadroom, the oracle's value over the best checklist's: %s\n%s\n",
			families, amount(h.Total), h.Verdict())
	case h.Best != "oracle":
		return fmt.Sprintf("%s\nHeadroom, the oracle's value over that of %s: %s\n", families, h.Best, amount(h.Total))
	default:
		return ""
	}
}

// extrasTable shows an environment's own metrics over all cases, if it has any.
func extrasTable(names []string, reports ...oracles.Report) string {
	metrics := slices.Sorted(maps.Keys(reports[0][envs.All].Extra))
	if len(metrics) == 0 {
		return ""
	}
	text := newTable(1, append([]string{""}, metrics...)...)
	for i, report := range reports {
		row := []any{names[i]}
		for _, metric := range metrics {
			row = append(row, report[envs.All].Extra[metric])
		}
		text.add(row...)
	}
	return text.String()
}
