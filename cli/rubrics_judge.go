package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/rubrics"
)

type judgeFlags struct {
	program Options
	judge   graderFlags
	calls   callFlags
	out     string
	samples int
	asJSON  bool
}

func judgeCommand(program Options) *cobra.Command {
	flags := judgeFlags{program: program}
	cmd := &cobra.Command{
		Use:   "judge RUBRICS SOURCE --out DIR",
		Short: "Have a model mark each criterion of each response or transcript",
		Example: "  rewardlab rubrics judge rubrics.jsonl responses.jsonl --out runs/judged --base-url " +
			"http://localhost:8000/v1 --model my-model",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || flags.out == "" {
				return errors.New(
					"judge takes the rubrics, what to judge and, with --out, a folder for the verdicts; " +
						"see rubrics --help",
				)
			}
			return flags.run(args[0], args[1])
		},
	}
	flags.judge.add(cmd, "", "judges")
	flags.calls.add(cmd)
	cmd.Flags().StringVar(&flags.out, "out", "", "`folder` for the tables verdicts and scores")
	cmd.Flags().IntVar(
		&flags.samples, "samples", 8, "of an environment, the episodes to script for each family and hidden state",
	)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON instead of text")
	return cmd
}

func (f *judgeFlags) plan(ctx context.Context, rubric, source string) (*rubrics.Plan, error) {
	examples, err := f.program.loadRubrics(rubric)
	if err != nil {
		return nil, err
	}
	responses, err := rubrics.Source{Name: source, Envs: f.program.Envs}.Responses(ctx, examples, f.samples)
	if err != nil {
		return nil, err
	}
	return rubrics.NewPlan(examples, responses)
}

func (f *judgeFlags) run(rubric, source string) error {
	if err := cmp.Or(atLeast("samples", f.samples, 1), f.calls.open(f.out, requestsFile)); err != nil {
		return err
	}
	judge, err := f.judge.grader(&f.calls)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	plan, err := f.plan(ctx, rubric, source)
	if err != nil {
		return err
	}
	if plan.Unmatched > 0 {
		note("warning: no rubric is for %s, which go unjudged", plural(plan.Unmatched, "episode"))
	}
	lost, err := plan.Replaces(f.out, judge)
	if err != nil {
		return withWayOn(fmt.Errorf("%w; choose another folder with --out", err))
	}
	if lost > 0 {
		note("warning: the new tables in %s replace verdicts on %s", f.out, plural(lost, "other response"))
	}
	display := &progressDisplay{name: judge.Model, noun: "verdict", verb: "get"}
	count := display.counting(len(plan.Verdicts), func(i int) string { return plan.Verdicts[i].PromptID })
	err = plan.Judge(ctx, judge, count)
	display.close()
	if err != nil {
		return stopped(ctx, err, resumeCalls)
	}
	if err := rubrics.WriteVerdicts(f.out, judge.Server(), plan.Verdicts, plan.TagScores()); err != nil {
		return failed(err)
	}
	note("Made %s. The tables are in %s.", plural(f.calls.cache.Made(), "model call"), f.out)
	if err := showScores(plan, f.asJSON); err != nil {
		return err
	}
	if display.failures > 0 {
		return failed(fmt.Errorf("%s failed; %s", plural(display.failures, "request"), resumeCalls))
	}
	return nil
}

func showScores(plan *rubrics.Plan, asJSON bool) error {
	verdicts := plan.Verdicts
	scores := rubrics.Scores(verdicts)
	missing := lo.CountBy(verdicts, func(v rubrics.Verdict) bool { return v.Met == nil })
	scored := lo.CountBy(scores, func(s rubrics.Score) bool { return s.Score != nil })
	overall := rubrics.Overall(scores)
	text := "Score: none\n"
	if overall != nil {
		text = fmt.Sprintf("Score: %.3f, the mean over examples, clipped to 0 and 1\n", *overall)
	}
	text += fmt.Sprintf("%d of %s are missing, and %d of %s have a score.\n",
		missing, plural(len(verdicts), "verdict"), scored, plural(len(scores), "response"))
	byTag := rubrics.OverallByTag(plan.TagScores())
	if len(byTag) > 0 {
		text += "\n" + tagTable(byTag).String()
	}
	return show(asJSON, map[string]any{
		"score":     overall,
		"tags":      byTag,
		"verdicts":  len(verdicts),
		"missing":   missing,
		"responses": len(scores),
		"scored":    scored,
	}, text)
}

func tagTable(byTag map[string]*float64) *table {
	rows := newTable(1, "tag", "score")
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		if byTag[tag] == nil {
			rows.add(oneLine(tag), "none")
		} else {
			rows.add(oneLine(tag), *byTag[tag])
		}
	}
	return rows
}
