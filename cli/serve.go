package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/openenv"
	"github.com/rewardlab/rewardlab/internal/app/rubrics"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

type serveFlags struct {
	game       gameFlags
	address    string
	limits     openenv.Limits
	withParent bool

	rubric       string
	rubricWeight float64
	judge        graderFlags
}

func serveCommand(program Options) *cobra.Command {
	flags := serveFlags{game: gameFlags{program: program}}
	cmd := &cobra.Command{
		Use:   "serve ENV",
		Short: "Serve an environment and a reward to language models, over OpenEnv",
		Long: `Serve an environment and a reward over OpenEnv, with a live page at /ui, until Ctrl-C.
Finished episodes are stored, and "rewardlab report" shows how they changed over time.`,
		Example: `  rewardlab serve refill --set reward.information_gain=0.1
  rewardlab serve emergency-rubric --arm rubric --addr 127.0.0.1:8001`,
		Args: oneArgument("environment or study, by name or path"),
		RunE: func(_ *cobra.Command, args []string) error { return flags.serve(args[0]) },
	}
	flags.game.add(cmd, `"served"`, trainingRows)
	cmd.Flags().StringVar(&flags.address, "addr", "127.0.0.1:8000", "`HOST:PORT` to listen on; port 0 takes a free one")
	cmd.Flags().IntVar(&flags.limits.Sessions, "max-sessions", 1024, "sessions at once")
	cmd.Flags().Int64Var(&flags.limits.MessageBytes, "max-message", 256<<10, "`bytes` in one message")
	cmd.Flags().DurationVar(
		&flags.limits.Idle, "idle-timeout", 30*time.Minute, "after which a silent session is closed",
	)
	cmd.Flags().StringVar(
		&flags.rubric, "rubric", "", "add the term "+judgedRubric+", with the criteria of this `file` or study",
	)
	cmd.Flags().Float64Var(&flags.rubricWeight, "rubric-weight", 1, "that term's weight")
	flags.judge.add(cmd, "judge-", "judges the rubric")
	cmd.Flags().BoolVar(&flags.withParent, "with-parent", false, "end once the process that started it has")
	cmd.Flags().Lookup("with-parent").Hidden = true // It is for the Python package.
	return cmd
}

func (f *serveFlags) serve(name string) error {
	err := cmp.Or(
		atLeast("max-sessions", f.limits.Sessions, 1),
		atLeast("max-message", f.limits.MessageBytes, 64),
		atLeast("idle-timeout", f.limits.Idle, time.Millisecond),
	)
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", f.address)
	if err != nil {
		return fmt.Errorf("--addr takes HOST:PORT: %w", err)
	}
	f.game.name = cmp.Or(f.game.name, "served")
	game, err := f.game.load(name, results.Served)
	if err == nil && (f.rubric != "" || f.judge.given()) {
		err = f.addJudge(game)
	}
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return failed(fmt.Errorf("%w; choose another with --addr", err))
	}
	interrupt, stop := interruptible()
	defer stop()
	if f.withParent {
		interrupt = untilOrphaned(interrupt)
	}
	ctx, log, err := game.openLog(interrupt)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if !address.IP.IsLoopback() {
		note("warning: the server has no password, so anyone who can reach %s can play, and read the episodes",
			listener.Addr())
	}
	server := openenv.New(game.Game, log, f.limits)
	fmt.Printf("Serving %s at http://%s, with its live page at http://%[2]s/ui\n", game.Spec().Name, listener.Addr())
	note("Finished episodes go to %s. Ctrl-C stops.", f.game.out)
	if err := cmp.Or(server.Serve(ctx, listener), log.Close()); err != nil {
		return failed(err)
	}
	finished, abandoned := server.Counts()
	note("Stored %s; %d were abandoned. See them with: rewardlab report %s",
		plural(finished, "episode"), abandoned, f.game.out)
	return nil // A signal is how a server ends, so it is no error.
}

const judgedRubric = "judged_rubric"

func (f *serveFlags) addJudge(game loadedGame) error {
	switch {
	case f.rubric == "":
		return errors.New("a judge needs --rubric")
	case math.IsNaN(f.rubricWeight) || math.IsInf(f.rubricWeight, 0):
		return errors.New("--rubric-weight must be a finite number")
	case slices.ContainsFunc(game.Reward, func(term rewards.WeightedTerm) bool { return term.Label == judgedRubric }):
		return fmt.Errorf("the reward already has a term labelled %s", judgedRubric)
	}
	judge, err := f.judge.grader(&f.game.calls)
	if err != nil {
		return err
	}
	examples, err := f.game.program.loadRubrics(f.rubric)
	if err != nil {
		return err
	}
	score, err := rubrics.Term(game.Game, examples, judge, func(why string) {
		note("warning: a verdict is missing, so its episode has no reward: %s", why)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.rubric, err)
	}
	text, err := rubrics.Marshal(examples)
	game.Judge = &dialogue.Judge{Label: judgedRubric, Weight: f.rubricWeight, Score: score}
	game.addModel("judge", judge.Client, map[string]any{
		"weight": f.rubricWeight,
		"rubric": fmt.Sprintf("%.8x", sha256.Sum256(text)),
	})
	return err
}
