// Package cli owns rewardlab's command line: it parses flags, calls the other packages, and
// prints what they return.
//
// A program that registers a reward term or writes an environment in Go gets every
// command by calling [Main]:
//
//	func main() { cli.Main(cli.Options{Envs: []envs.Env{mine}}) }
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cache"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// Options say what a program adds to the built-ins. Reward terms need no mention here:
// every command knows those given to rewards.Register.
type Options struct {
	// Envs are environments written in Go. Commands and studies name them as they name
	// built-ins, and one that has a built-in's name takes its place.
	Envs []envs.Env
}

// Main runs the command in the program's arguments. It returns if the command succeeds.
// Otherwise it prints the error and exits: with 2 for bad input, with 130 after an
// interrupt, and with 1 for any other failure.
func Main(options Options) {
	cache.Enable()
	err := rootCommand(options).Execute()
	python.StopWorkers()
	if err == nil && hasCaller() {
		err = failed(writeReply())
	}
	if err != nil {
		exit(err)
	}
}

func rootCommand(program Options) *cobra.Command {
	root := &cobra.Command{
		Use:   "rewardlab",
		Short: "Controlled experiments on reward design, against exact oracles",
		Long: `rewardlab trains a compact network or a language model with GRPO on environments
that have exact oracles, over many seeds and rewards, and writes Parquet tables.
Start with: rewardlab run quickstart`,
		Version:       storing.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	addCallerFlags(root)
	root.AddCommand(
		runCommand(program),
		reportCommand(),
		exportCommand(),
		auditCommand(program),
		tuneCommand(program),
		explainCommand(program),
		oracleCommand(program),
		listCommand(program),
		initCommand(program),
		submitCommand(program),
		statusCommand(),
		mergeCommand(),
		repairCommand(),
		serveCommand(program),
		evalCommand(program),
		rubricsCommand(program),
	)
	return root
}

// interruptible returns a context that ends at the first Ctrl-C or SIGTERM, and with it any
// call of a reward function. A second one ends the process at once.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := untilSignal()
	keepWorkers := context.AfterFunc(ctx, python.StopWorkers)
	return ctx, func() {
		keepWorkers()
		stop()
	}
}

// untilSignal is [interruptible] for work that needs its workers in order to wind up.
func untilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// oneArgument accepts exactly one argument. Its error says what that should be.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one %s, not %d; `rewardlab list` shows the built-ins",
				cmd.Name(), what, len(args))
		}
		return nil
	}
}
