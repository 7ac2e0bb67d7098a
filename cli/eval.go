package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/evaluation"
	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/results"
)

type evalFlags struct {
	game    gameFlags
	player  endpointFlags
	closing closingFlags
	evaluation.Evaluation
}

func evalCommand(program Options) *cobra.Command {
	flags := evalFlags{game: gameFlags{program: program}}
	cmd := &cobra.Command{
		Use:   "eval ENV --base-url URL --model NAME",
		Short: "Have a language model play an environment, and report on it",
		Long: `Have a language model behind an OpenAI-compatible server play an environment. The same
command resumes. Models that are evaluated into one folder are compared on the same cases.`,
		Example: "  rewardlab eval emergency --base-url http://localhost:8000/v1 --model my-model",
		Args:    oneArgument("environment or study, by name or path"),
		RunE:    func(_ *cobra.Command, args []string) error { return flags.run(args[0]) },
	}
	flags.player.add(cmd, "", "plays")
	flags.game.add(cmd, "the model's", heldOutRows)
	flags.closing.add(cmd)
	cmd.Flags().IntVar(&flags.Cases, "cases", 32, "cases of each risk group")
	cmd.Flags().IntVar(&flags.Samples, "samples", 4, "episodes on each case")
	cmd.Flags().Float64Var(&flags.Temperature, "temperature", 1, "of the model's sampling")
	cmd.Flags().IntVar(&flags.MaxTokens, "max-tokens", 1024, "in one reply, its thinking included")
	cmd.Flags().BoolVar(
		&flags.Constrain,
		"constrain",
		false,
		"have the server hold each reply to a legal move, so that only the choice is measured",
	)
	return cmd
}

const maxEvalEpisodes = 1_000_000

// prepare checks the flags, and completes the evaluation with its game and its model.
func (f *evalFlags) prepare(name string) (game loadedGame, err error) {
	err = cmp.Or(
		atLeast("cases", f.Cases, 1),
		atLeast("samples", f.Samples, 1),
		atLeast("temperature", f.Temperature, 0),
		atLeast("max-tokens", f.MaxTokens, 1),
	)
	if err != nil {
		return game, err
	}
	if float64(f.Cases)*float64(f.Samples) > maxEvalEpisodes {
		return game, fmt.Errorf("--cases times --samples must not be over %d", maxEvalEpisodes)
	}
	f.game.name = cmp.Or(f.game.name, f.player.model)
	f.game.voice = f.game.voice.beside(f.player)
	game, err = f.game.load(name, results.Evaluated)
	if err != nil {
		return game, err
	}
	f.Game = game.Game
	f.Concurrency = f.game.calls.concurrency
	game.options.Episodes = f.Episodes()
	f.Model, err = f.player.client(&f.game.calls)
	if err != nil {
		return game, err
	}
	game.addModel("model", f.Model, map[string]any{
		"temperature": f.Temperature,
		"max_tokens":  f.MaxTokens,
		"constrain":   f.Constrain,
	})
	return game, nil
}

func (f *evalFlags) run(name string) error {
	game, err := f.prepare(name)
	if err != nil {
		return err
	}
	interrupt, stop := interruptible()
	defer stop()
	ctx, log, err := game.openLog(interrupt)
	if err != nil {
		return err
	}
	progress, err := f.play(ctx, log)
	resume := fmt.Sprintf("%d of %d episodes are stored in %s; the same command goes on from there",
		progress.Stored+progress.Played, progress.Total, f.game.out)
	if err := log.Close(); err != nil {
		return failed(err)
	}
	unfinished := f.describeUnfinished(progress)
	if err != nil {
		return stopped(interrupt, errors.Join(unfinished, err), resume)
	}
	note("Played %s, with %s. The tables are in %s.",
		plural(progress.Played, "episode"), plural(f.game.calls.cache.Made(), "model call"), f.game.out)
	if err := f.closing.conclude(f.game.out); err != nil {
		return err
	}
	if len(progress.Failures) > 0 {
		err = fmt.Errorf("%s had a request that failed, and went unscored; %s",
			plural(len(progress.Failures), "episode"), resume)
	}
	return failed(errors.Join(err, unfinished))
}

func (f *evalFlags) play(ctx context.Context, log *dialogue.Log) (evaluation.Progress, error) {
	display := &progressDisplay{name: log.Label(), noun: "episode", verb: "play"}
	defer display.close()
	return f.Run(ctx, log, func(p evaluation.Progress) {
		isBeginning := display.began.IsZero()
		if isBeginning && p.Stored > 0 && p.Stored < p.Total && f.game.calls.ledger.IsEmpty() {
			note("warning: the folder has no %s, so its episodes may have been sampled with the server's own "+
				"top_p and top_k, which are now turned off", requestsFile)
		}
		for _, failure := range p.Failures[display.failures:] {
			display.fail(failure)
		}
		display.update(p.Played+len(p.Failures)+len(p.Unfinished), p.Total-p.Stored, p.Stored)
	})
}

// describeUnfinished counts the episodes that went unscored for a reply's sake. It is nil if none did.
func (f *evalFlags) describeUnfinished(p evaluation.Progress) error {
	if len(p.Unfinished) == 0 {
		return nil
	}
	text := fmt.Sprintf("%d of %s went unscored, since a reply was not the model's whole answer",
		len(p.Unfinished), plural(p.Total, "episode"))
	if p.Stored+p.Played > 0 {
		text += ". The figures leave them out, and so may be biased"
	}
	for _, stop := range models.Stops {
		own := lo.Filter(p.Unfinished, func(err error, _ int) bool { return errors.Is(err, stop) })
		if len(own) > 0 {
			text += fmt.Sprintf("\n  %d %v, such as %v", len(own), stop, own[0])
		}
	}
	return errors.New(text)
}
