package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/sweep"
)

type tuneFlags struct {
	program          Options
	set              []string
	arm, out, device string
	runs, workers    int
	asJSON           bool
}

func tuneCommand(program Options) *cobra.Command {
	flags := tuneFlags{program: program}
	cmd := &cobra.Command{
		Use:   "tune STUDY|ENV --out FILE",
		Short: "Search for the reward weights and settings that train best, at the same start and budget",
		Example: `  rewardlab tune workup --out tuned.yaml
  rewardlab tune quickstart --arm refill/credit --runs 1000 --out tuned.yaml`,
		Args: oneArgument("study or environment, by name or path"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("runs") && flags.runs < 1 {
				return fmt.Errorf("--runs must be at least 1, not %d", flags.runs)
			}
			return flags.tune(args[0])
		},
	}
	cmd.Flags().StringVar(&flags.out, "out", "", "the study `file` to write, with the arms given and tuned")
	cmd.Flags().StringArrayVar(&flags.set, "set", nil, setUsage)
	cmd.Flags().StringVar(&flags.arm, "arm", "", "the condition to tune, by its `arm` or label")
	cmd.Flags().IntVar(&flags.runs, "runs", 0, fmt.Sprintf(
		"the most runs to train (default %d; %d on a GPU, and %d in an environment in Python)",
		advice.DefaultRuns, advice.DefaultRunsOnAGPU, advice.DefaultRunsInPython))
	cmd.Flags().IntVar(&flags.workers, "workers", runtime.GOMAXPROCS(0), "CPU cores to use")
	cmd.Flags().StringVar(&flags.device, "device", "cpu", "cpu, cuda, or cuda:N for the Nth visible GPU")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON instead of text")
	return cmd
}

// tunedHeader begins each file that tune writes, and marks it as one that tune may replace.
const tunedHeader = "# Written by `rewardlab tune`."

func (f *tuneFlags) tune(name string) error {
	openDevice, err := chooseDevice(f.device, f.workers)
	if err != nil {
		return err
	}
	if err := f.checkOut(name); err != nil {
		return err
	}
	study, err := f.program.loadStudyOrEnv(name, f.set)
	if err != nil {
		return err
	}
	given, err := study.Only(f.arm)
	if err != nil {
		return fmt.Errorf("--arm %w", err)
	}
	device, err := openDevice()
	if err != nil {
		return err
	}
	return f.search(study, given, device)
}

// checkOut finds out before the search whether its file can be written.
func (f *tuneFlags) checkOut(input string) error {
	if f.out == "" {
		return errors.New("tune needs --out FILE, the study to write")
	}
	existing, err := os.ReadFile(f.out)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.MkdirAll(filepath.Dir(f.out), 0o777)
	case err != nil:
		return fmt.Errorf("--out: %w", err)
	case filepath.Clean(input) == filepath.Clean(f.out):
		return fmt.Errorf("--out %s is also the study to tune", f.out)
	case len(existing) > 0 && !bytes.HasPrefix(existing, []byte(tunedHeader)):
		return fmt.Errorf("--out %s exists, and is no file of tune's; choose another", f.out)
	default:
		return nil
	}
}

func (f *tuneFlags) search(study *sweep.Study, given *experiments.Condition, device experiments.Device) error {
	began := time.Now()
	ctx, stop := interruptible()
	defer stop()
	display := &progressDisplay{name: given.Label(), noun: "run", verb: "search with"}
	found, searchErr := advice.Tune(ctx, study, given, advice.TuneOptions{
		Runs:     cmp.Or(f.runs, lo.Ternary(f.device == "cpu", 0, advice.DefaultRunsOnAGPU)),
		Device:   device,
		Progress: func(trained, most int) { display.update(trained, most, 0) },
	})
	display.close()
	if errors.Is(searchErr, advice.ErrCannotTune) {
		return searchErr
	}
	if searchErr != nil && ctx.Err() == nil && len(found.Settings) == 0 {
		return failed(searchErr)
	}

	name := strings.TrimSuffix(filepath.Base(f.out), filepath.Ext(f.out))
	text, err := study.Contrast(cmp.Or(strings.TrimSpace(name), "tuned"), given, found.Settings, found.ClaimedGroup())
	if err != nil {
		return failed(err)
	}
	header := tunedHeader + lo.Ternary(searchErr == nil, "\n", " The search was cut short.\n")
	err = cmp.Or(study.WriteTables(filepath.Dir(f.out)), storing.ReplaceFile(f.out, append([]byte(header), text...)))
	if err != nil {
		return failed(err)
	}
	if err := show(f.asJSON, found, describeTuned(found)); err != nil {
		return err
	}
	if searchErr != nil {
		kept := fmt.Sprintf("the best settings of %s are in %s", plural(found.Runs, "run"), f.out)
		return stopped(ctx, searchErr, kept)
	}
	note("Trained %s in %.1f s (%v). `rewardlab run %s` tests the result on a study's seeds.",
		plural(found.Runs, "run"), time.Since(began).Seconds(), device, f.out)
	return nil
}
