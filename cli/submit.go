package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/slurm"
	"github.com/rewardlab/rewardlab/internal/devices/gpu"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/sweep"
)

type submitFlags struct {
	program                                Options
	out, partition, time, account, trainer string
	set, sbatch, reportSbatch              []string
	shards, cpus, gpus, throttle           int
	dryRun, hasGPUsFlag, sameModel         bool
}

func submitCommand(program Options) *cobra.Command {
	flags := submitFlags{program: program}
	cmd := &cobra.Command{
		Use:   "submit STUDY",
		Short: "Train a study on Slurm, as a job array with a report after it",
		Example: `  rewardlab submit paper --partition short --time 10 --cpus 8
  rewardlab submit bench --set seeds=20000 --gpus 1 --sbatch=--mem=8G --dry-run`,
		Args: oneArgument("study, by name or path"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if flags.cpus < 1 || flags.gpus < 0 || (flags.shards < 1 && cmd.Flags().Changed("shards")) {
				return errors.New("--shards and --cpus must be at least 1, and --gpus at least 0")
			}
			flags.hasGPUsFlag = cmd.Flags().Changed("gpus")
			return flags.submit(args[0])
		},
	}
	cmd.Flags().StringVar(&flags.out, "out", "", "results `folder`, which the nodes must share (default runs/NAME)")
	cmd.Flags().StringArrayVar(&flags.set, "set", nil, setUsage)
	cmd.Flags().IntVar(&flags.shards, "shards", 0, "tasks in the array (default: by the study's size, at most 100)")
	cmd.Flags().StringVar(&flags.partition, "partition", "", "Slurm partition")
	cmd.Flags().StringVar(&flags.time, "time", "", "time limit of a task, as sbatch takes it")
	cmd.Flags().StringVar(&flags.account, "account", "", "Slurm account")
	cmd.Flags().IntVar(&flags.cpus, "cpus", 1, "CPU cores of a task")
	cmd.Flags().IntVar(&flags.gpus, "gpus", 0, "GPUs of a task")
	cmd.Flags().StringArrayVar(&flags.sbatch, "sbatch", nil, "a further `OPTION` for sbatch; may be repeated")
	cmd.Flags().StringArrayVar(&flags.reportSbatch, "report-sbatch", nil, "an `OPTION` for the report's job alone")
	cmd.Flags().IntVar(&flags.throttle, "throttle", 0, "the most tasks that run at once (default: no limit)")
	cmd.Flags().StringVar(
		&flags.trainer,
		"binary",
		"",
		"the `program` that tasks run (default: this one, or rewardlab-cuda for the compact network on GPUs)",
	)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the scripts, without submitting or writing")
	addSameModel(cmd, &flags.sameModel)
	return cmd
}

func (f *submitFlags) submit(name string) error {
	study, err := f.program.loadStudy(name, f.set)
	if err != nil {
		return err
	}
	plan, err := f.plan(study)
	if err != nil {
		return err
	}
	if err := f.check(study, plan); err != nil {
		return err
	}
	// With several GPUs, a task runs several shards. Together they are one of these.
	plan.Indices, err = study.UnfinishedShards(plan.Dir, plan.Tasks)
	if err != nil {
		return folderError(err)
	}
	if len(plan.Indices) == 0 && study.HasModel() {
		if err := f.checkModel(study, plan.Dir); err != nil {
			return folderError(withWayOn(err))
		}
	}
	if f.dryRun {
		return printScripts(plan)
	}
	return failed(submitJobs(study, plan))
}

// checkModel compares a language model with that of the stored runs. That takes Python, so it is
// left to the tasks whenever there are any.
func (f *submitFlags) checkModel(study *sweep.Study, dir string) error {
	model := lm.NewDevice(lm.Options{Dir: dir, Threads: 1, SameModel: f.sameModel})
	defer model.Close()
	return study.Check(sweep.Options{Dir: dir, Device: model})
}

// check finds out now what would otherwise fail in every task.
func (f *submitFlags) check(study *sweep.Study, plan slurm.Plan) error {
	if plan.GPUs > 0 && !study.HasModel() {
		for _, c := range study.Trained() {
			if err := gpu.CheckCondition(c); err != nil {
				return fmt.Errorf("%s: %w", c.Label(), err)
			}
		}
	}
	if err := study.CheckFolder(plan.Dir); err != nil || f.dryRun {
		return folderError(err)
	}
	if err := slurm.Available(); err != nil {
		return failed(err)
	}
	if _, err := os.Stat(plan.Trainer); err != nil {
		return fmt.Errorf("the tasks have no program to run: %w; name one with --binary", err)
	}
	return folderError(study.Prepare(plan.Dir))
}

func printScripts(plan slurm.Plan) error {
	if len(plan.Indices) == 0 {
		return printText(plan.Report("").Script())
	}
	// The report's script is a comment, so that the whole can be given to sbatch.
	report := strings.TrimSpace(plan.Report("ARRAY_JOB_ID").Script())
	comment := strings.ReplaceAll("\n"+report, "\n", "\n#   ")
	return printText(plan.Array().Script() + "\n# After it, as a job of its own:" + comment + "\n")
}

// sbatchOptions returns what the flags ask of sbatch, each option as one word.
func (f *submitFlags) sbatchOptions() ([]string, error) {
	var typed []string
	if f.partition != "" {
		typed = append(typed, "--partition="+f.partition)
	}
	if f.time != "" {
		typed = append(typed, "--time="+f.time)
	}
	if f.account != "" {
		typed = append(typed, "--account="+f.account)
	}
	options, err := readOptions(append(typed, f.sbatch...))
	if reserving, found := lo.Find(options, slurm.ReservesGPUs); found && !f.hasGPUsFlag {
		return nil, fmt.Errorf("--sbatch=%s reserves GPUs, and the tasks would train on the CPU. "+
			"Add --gpus with their number, or --gpus 0 if they are for something else", reserving)
	}
	return options, err
}

func readOptions(typed []string) (options []string, err error) {
	for _, text := range typed {
		option, err := slurm.Option(text)
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	return options, nil
}

func (f *submitFlags) plan(study *sweep.Study) (p slurm.Plan, err error) {
	p = slurm.Plan{Name: study.Name, CPUs: f.cpus, GPUs: f.gpus, Throttle: f.throttle, SameModel: f.sameModel}
	p.OneProcess = slices.ContainsFunc(study.Conditions, func(c *experiments.Condition) bool {
		return len(c.Settings().Policy.Launch) > 0
	})
	p.Options, err = f.sbatchOptions()
	if err != nil {
		return p, err
	}
	p.ReportOptions, err = readOptions(f.reportSbatch)
	if err := cmp.Or(err, atLeast("throttle", f.throttle, 0)); err != nil {
		return p, err
	}
	if f.out == "" {
		f.out = study.DefaultDir()
	}
	needsKernels := f.gpus > 0 && !study.HasModel() // PyTorch brings its own.
	if err := f.locate(&p, needsKernels); err != nil {
		return p, err
	}
	// Tasks read a copy of the study, which no later edit or run can change.
	p.Study = filepath.Join(p.Log, fmt.Sprintf("%.4x.yaml", sha256.Sum256(study.YAML())))
	p.Tasks, err = f.tasks(p, study)
	return p, err
}

// locate gives the plan its programs and folders, as absolute paths.
func (f *submitFlags) locate(p *slurm.Plan, needsKernels bool) (err error) {
	p.Program, err = os.Executable()
	if err != nil {
		return failed(err)
	}
	switch {
	case f.trainer != "":
	case needsKernels:
		f.trainer = programWithKernels(p.Program)
	default:
		f.trainer = p.Program
	}
	p.Trainer, err = filepath.Abs(f.trainer)
	if err != nil {
		return failed(err)
	}
	p.Dir, err = filepath.Abs(f.out)
	if err != nil {
		return failed(err)
	}
	p.Log = filepath.Join(p.Dir, "slurm")
	if strings.ContainsAny(filepath.ToSlash(p.Dir), "\\\r\n") {
		return fmt.Errorf(
			"%q has a backslash or a line break, which Slurm cannot log under; choose another folder with --out",
			p.Dir,
		)
	}
	return nil
}

// tasks sizes the array, within what the study and the cluster allow.
func (f *submitFlags) tasks(plan slurm.Plan, study *sweep.Study) (int, error) {
	runs := study.RunCount()
	usual := plan.DefaultTasks(runs)
	if study.HasModel() {
		usual = plan.ModelTasks(len(study.Seeds))
	}
	tasks := cmp.Or(f.shards, usual)
	limit := slurm.ArrayLimit()
	if limit == 0 {
		return 0, failed(
			errors.New("this cluster takes no job arrays; start `rewardlab run` from a job script of your own"),
		)
	}
	tasks = min(tasks, runs)
	if tasks > limit && f.shards > 0 {
		note("warning: the cluster's arrays have at most %d tasks, so the study is cut into %[1]d", limit)
	}
	return min(tasks, limit), nil
}

func submitJobs(study *sweep.Study, plan slurm.Plan) error {
	err := cmp.Or(plan.Prepare(study.YAML()), study.WriteTables(filepath.Dir(plan.Study)))
	if err != nil {
		return err
	}
	array := ""
	if len(plan.Indices) == 0 {
		fmt.Println("Every run is stored.")
	} else {
		array, err = plan.Array().Submit()
		if err != nil {
			return err
		}
		fmt.Printf("Job %s trains %d of %s.\n", array, len(plan.Indices), plural(plan.Tasks, "shard"))
	}
	report, err := plan.Report(array).Submit()
	if err != nil {
		return fmt.Errorf("the report has no job, so write it with `rewardlab report`; "+
			"--report-sbatch=--partition=NAME would give it a place: %w", err)
	}
	fmt.Printf("Job %s writes the report.\n", report)
	note("Follow it with `rewardlab status %s`. The logs are in %s.", plan.Dir, plan.Log)
	return nil
}
