package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

type explainFlags struct {
	program  Options
	seed     int64
	minReach float64
	asJSON   bool
}

func explainCommand(program Options) *cobra.Command {
	flags := explainFlags{program: program}
	cmd := &cobra.Command{
		Use:   "explain DIR RUN_ID",
		Short: "Print a trained policy's decision tree, and where it leaves the oracle's",
		Long: `Print a run's final greedy policy as a decision tree, with what each departure from the
oracle costs. In place of RUN_ID, give its first characters, or a condition and --seed.`,
		Example: "  rewardlab explain runs/quickstart refill/credit --seed 3",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("explain takes a results folder and a run, not %s; see explain --help",
					plural(len(args), "argument"))
			}
			query := sweep.RunQuery{Name: args[1]}
			if cmd.Flags().Changed("seed") {
				query.Seed = &flags.seed
			}
			return flags.explain(args[0], query)
		},
	}
	cmd.Flags().Int64Var(&flags.seed, "seed", 0, "the seed, when a condition is given (default: its lowest)")
	cmd.Flags().Float64Var(
		&flags.minReach,
		"min-reach",
		defaultMinReach,
		"fold what follows a branch that less than this `share` of its family reaches",
	)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the whole tree as JSON")
	return cmd
}

func (f *explainFlags) explain(dir string, query sweep.RunQuery) error {
	run, err := sweep.FindRun(dir, query)
	if err != nil {
		return err
	}
	if run.Device == results.Evaluated || run.Device == results.Served {
		return fmt.Errorf(
			"%s holds a language model's episodes, which have no decision tree; "+
				"`export %[1]s --table turns` prints their transcripts",
			dir,
		)
	}
	task, policy, err := sweep.Restore(dir, run, f.program.Envs...)
	if errors.Is(err, sweep.ErrInPython) {
		return fmt.Errorf("explain %w; `export %s --table steps` prints its episodes as they were played", err, dir)
	}
	if err != nil {
		return err
	}
	oracle, err := task.OracleFor("explain")
	if err != nil {
		return err
	}
	tree, err := newTreeView(oracle, policy)
	if err != nil {
		return failed(err)
	}
	_, regret := losses(tree.roots)
	data := map[string]any{
		"run_id":    run.RunID,
		"condition": run.Condition,
		"seed":      run.Seed,
		"regret":    regret,
		"tree":      tree.data(tree.roots),
	}
	heldOut, err := addHeldOut(data, task, policy)
	if err != nil {
		return failed(err)
	}
	return show(f.asJSON, data, fmt.Sprintf(`%s%s, seed %d (run %s), greedy: regret %s
Percentages are of the family's cases. Costs are over all cases, and sum to the regret.
%s`, heldOut, run.Condition, run.Seed, run.RunID, amount(regret), tree.text(f.minReach)))
}
