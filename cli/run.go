package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

type runFlags struct {
	program            Options
	out, shard, device string
	set                []string
	workers            int
	dryRun, sameModel  bool
	closingFlags
}

func runCommand(program Options) *cobra.Command {
	flags := runFlags{program: program}
	cmd := &cobra.Command{
		Use:   "run STUDY",
		Short: "Train the runs that a study's folder lacks, and report on it",
		Example: `  rewardlab run quickstart
  rewardlab run quickstart --set seeds=50 --set train.scale_rewards=none --out runs/unscaled`,
		Args: oneArgument("study, by name or path"),
		RunE: func(_ *cobra.Command, args []string) error { return flags.run(args[0]) },
	}
	cmd.Flags().StringVar(&flags.out, "out", "", "results `folder` (default runs/NAME)")
	cmd.Flags().StringArrayVar(&flags.set, "set", nil, setUsage)
	cmd.Flags().IntVar(&flags.workers, "workers", runtime.GOMAXPROCS(0), "CPU cores to use")
	cmd.Flags().StringVar(&flags.device, "device", "cpu", "cpu, cuda, or cuda:N for the Nth visible GPU")
	cmd.Flags().StringVar(&flags.shard, "shard", "0/1", "train only part `I/N` of the study; I counts from 0")
	cmd.Flags().BoolVar(
		&flags.dryRun, "dry-run", false, "check the study and list its conditions, without training or writing",
	)
	addSameModel(cmd, &flags.sameModel)
	flags.add(cmd)
	return cmd
}

func (f *runFlags) run(name string) error {
	began := time.Now()
	shard, err := parseShard(f.shard)
	if err != nil {
		return err
	}

	openDevice, err := chooseDevice(f.device, f.workers)
	if err != nil {
		return err
	}
	study, err := f.program.loadStudy(name, f.set)
	if err != nil {
		return err
	}
	if f.out == "" {
		f.out = study.DefaultDir()
	}
	display := &progressDisplay{name: study.Name, noun: "run", verb: "train", bySteps: study.HasModel()}
	if study.HasModel() {
		model := lm.NewDevice(lm.Options{
			Dir:       f.out,
			Device:    f.device,
			Threads:   f.workers,
			SameModel: f.sameModel,
			Progress:  display.stepping,
		})
		defer model.Close()
		openDevice = func() (experiments.Device, error) { return model, nil }
	}
	device, err := openDevice()
	if err != nil {
		return err
	}
	if f.dryRun {
		if err := study.Check(sweep.Options{Dir: f.out, Device: device, Shard: shard}); err != nil {
			return folderError(withWayOn(err))
		}
		return f.showPlan(study, shard)
	}
	return f.train(study, shard, device, display, began)
}

// train fills the folder, and reports on it.
func (f *runFlags) train(
	study *sweep.Study, shard sweep.Shard, device experiments.Device, display *progressDisplay, began time.Time,
) error {
	ctx, stop := interruptible()
	defer stop()
	progress, err := study.Run(ctx, sweep.Options{
		Dir:      f.out,
		Device:   device,
		Shard:    shard,
		Audited:  warnOfRisks,
		Progress: display.training,
	})
	display.close()
	switch {
	case errors.Is(err, sweep.ErrAllFailed): // Each has been shown, and the closing line counts them.
	case ctx.Err() != nil && err != nil && progress.Total == 0:
		return interrupted("interrupted before any training")
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return interrupted("interrupted with %d of %d runs stored in %s; the same command goes on from there",
			progress.Stored+progress.Trained, progress.Total, f.out)
	case errors.Is(err, rewards.ErrFunction) && progress.Total > 0:
		return failed(fmt.Errorf("%w\n%d of %d runs had finished, and are stored in %s",
			err, progress.Stored+progress.Trained, progress.Total, f.out))
	case err != nil && progress.Total > 0:
		return failed(fmt.Errorf("%w\nThe runs stored in %s are safe, and the same command goes on from there",
			err, f.out))
	case err != nil:
		return folderError(withWayOn(err))
	}
	if progress.Reused > 0 {
		note("Copied %s that the folder had under another label, with the same settings.",
			plural(progress.Reused, "run"))
	}
	note("Trained %s in %.1f s (%v). The tables are in %s.",
		plural(progress.Trained, "run"), time.Since(began).Seconds(), device, f.out)
	if err := f.conclude(f.out); err != nil {
		return err
	}
	if len(progress.Failures) > 0 {
		return failed(fmt.Errorf("%d of %d runs failed, and are not in the tables",
			len(progress.Failures), progress.Total))
	}
	return nil
}

func parseShard(text string) (sweep.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return sweep.Shard{}, fmt.Errorf("--shard %s: expected I/N with I from 0 to N-1, as in 0/4", text)
	}
	return sweep.Shard{Index: index, Count: count}, nil
}

// plannedCondition is one condition in the output of --dry-run --json.
type plannedCondition struct {
	Condition string            `json:"condition"`
	Settings  settings.Settings `json:"settings"`
	RunIDs    []string          `json:"run_ids"`
}

func (f *runFlags) showPlan(study *sweep.Study, shard sweep.Shard) error {
	runs, err := study.Shard(shard)
	if err != nil {
		return err
	}
	ids := map[*experiments.Condition][]string{}
	for _, run := range runs {
		ids[run.Condition] = append(ids[run.Condition], run.ID())
	}
	plan := []plannedCondition{}
	counts := newTable(1, "condition", "runs", "updates")
	for _, c := range study.Trained() {
		if len(ids[c]) > 0 {
			plan = append(plan, plannedCondition{Condition: c.Label(), Settings: c.Settings(), RunIDs: ids[c]})
			counts.add(c.Label(), len(ids[c]), c.Settings().Train.Updates)
		}
	}
	total := fmt.Sprintf("%s in %s, for %s.", plural(len(runs), "run"), plural(len(plan), "condition"), f.out)
	return show(f.asJSON, plan, fmt.Sprintf("%s\n%s\n", counts, total))
}
