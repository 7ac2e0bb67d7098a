package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// Options say where and how a study runs. The zero value trains all of it on
// every core, into [Study.DefaultDir].
type Options struct {
	Dir string
	// Device must be an [lm.Device] of the same folder, if the study has a language model.
	Device experiments.Device
	Shard  Shard
	// Audited, if set, is shown the audits before any training, and afterwards any that it has refuted.
	Audited func([]ConditionAudit)
	// Progress, if set, is called before the first run and after each, one call at a time.
	Progress func(Progress)
}

func (o Options) insight() insight {
	models, _ := o.Device.(*lm.Device)
	return insight{runsFunctions: true, models: models}
}

// Progress counts the runs of a study, or of its shard.
type Progress struct {
	Total    int
	Stored   int // found in the folder, and so not trained again
	Reused   int // those of Stored that were copied from the same experiment under another label
	Trained  int
	Failures []Failure
}

// Failure is a run that could not be finished. The others go on.
type Failure struct {
	Run experiments.Run
	Err error
}

// ErrAllFailed is wrapped by the error of a study, or a shard, of which every run failed.
var ErrAllFailed = errors.New("every run failed")

// Run trains and stores the runs that the folder lacks. If ctx ends, or the device or a reward
// function fails, it stores those that have finished and returns the cause. Any other run that
// fails is listed in [Progress.Failures], and makes an error only if all do.
func (s *Study) Run(ctx context.Context, options Options) (Progress, error) {
	options, release := s.withDefaults(options)
	defer release()
	runs, err := s.checkRuns(options)
	if err != nil {
		return Progress{}, err
	}
	parts, err := s.open(options.Dir, options.Shard, options.insight())
	if err != nil {
		return Progress{}, err
	}
	audits := s.Audit()
	if err := s.keepAudits(parts[0].store, audits, options.Audited); err != nil {
		return Progress{}, err
	}
	runs, progress, err := leftToTrain(parts, runs)
	if err != nil {
		return Progress{}, err
	}
	progress, err = train(ctx, options.Device, runs, parts, progress, options.Progress)
	if err == nil {
		err = withdrawRefuted(parts[0].store, audits, options.Audited)
	}
	if err == nil && progress.Total > 0 && len(progress.Failures) == progress.Total {
		first := progress.Failures[0]
		err = fmt.Errorf("%w; %v: %w", ErrAllFailed, first.Run, first.Err)
	}
	return progress, err
}

// Check returns the error with which [Study.Run] would refuse to start. It trains nothing,
// and writes nothing.
func (s *Study) Check(options Options) error {
	options, release := s.withDefaults(options)
	defer release()
	if _, err := s.checkRuns(options); err != nil {
		return err
	}
	return s.checkParts(options.Dir, options.Shard, options.insight())
}

// withDefaults also returns the function that closes any device that it has made.
func (s *Study) withDefaults(options Options) (Options, func()) {
	options.Dir = cmp.Or(options.Dir, s.DefaultDir())
	cores := runtime.GOMAXPROCS(0)
	if options.Device == nil && s.HasModel() {
		device := lm.NewDevice(lm.Options{Dir: options.Dir, Threads: cores})
		options.Device = device
		return options, device.Close
	}
	options.Device = cmp.Or(options.Device, experiments.CPU(cores))
	return options, func() {}
}

// checkRuns returns the shard's runs, if the device can train every condition.
func (s *Study) checkRuns(options Options) ([]experiments.Run, error) {
	for _, condition := range s.Trained() {
		err := options.Device.Check(condition)
		if errors.Is(err, rewards.ErrFunction) {
			return nil, err
		}
		if err != nil {
			return nil, refusal.Errorf("cannot run the study: %s: %w", condition.Label(), err)
		}
	}
	return s.Shard(options.Shard)
}

// leftToTrain returns the runs that the folders lack, once they have reused all that they can.
// It forgets those runs' earlier failures.
func leftToTrain(parts []part, runs []experiments.Run) ([]experiments.Run, Progress, error) {
	partOf := indexParts(parts)
	isStored := func(run experiments.Run) bool { return parts[partOf[run.Condition]].store.Has(run.ID()) }
	total := len(runs)
	runs = slices.DeleteFunc(runs, isStored)
	lacking := len(runs)
	for i, p := range parts {
		own := lo.Filter(runs, func(run experiments.Run, _ int) bool { return partOf[run.Condition] == i })
		keys := lo.Map(own, func(run experiments.Run, _ int) results.Key { return run.Key() })
		if err := cmp.Or(p.store.ClearFailures(among(own)), p.store.Reuse(keys)); err != nil {
			return nil, Progress{}, err
		}
	}
	runs = slices.DeleteFunc(runs, isStored)
	return runs, Progress{Total: total, Stored: total - len(runs), Reused: lacking - len(runs)}, nil
}

// indexParts returns the index of each condition's part.
func indexParts(parts []part) map[*experiments.Condition]int {
	partOf := map[*experiments.Condition]int{}
	for i, p := range parts {
		for _, c := range p.Conditions {
			partOf[c] = i
		}
	}
	return partOf
}

// batchRows is a variable so that a test can be killed in the middle of storing.
var batchRows = storing.BatchRows

// train trains some runs and stores them in batches. It reports before the first and after each.
func train(
	ctx context.Context,
	device experiments.Device,
	runs []experiments.Run,
	parts []part,
	progress Progress,
	report func(Progress),
) (Progress, error) {
	var counting sync.Mutex
	count := func(change func()) {
		counting.Lock()
		defer counting.Unlock()
		change()
		if report != nil {
			report(progress)
		}
	}
	count(func() {})
	partOf := indexParts(parts)
	batchers := make([]*storing.Batcher, len(parts))
	for i, p := range parts {
		ctx, batchers[i] = storing.Start(ctx, p.store, batchRows)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := device.Train(ctx, runs, func(run experiments.Run, record *results.Record, err error) {
		batcher := batchers[partOf[run.Condition]]
		if err == nil {
			record.Sources, err = sourcesOf(run.Condition)
		}
		switch {
		case errors.Is(err, rewards.ErrFunction):
			stop(fmt.Errorf("%v: %w", run, err))
			batcher.Fail(run.Key(), err)
		case err != nil:
			count(func() { progress.Failures = append(progress.Failures, Failure{run, err}) })
			batcher.Fail(run.Key(), err)
		default:
			count(func() { progress.Trained++ })
			batcher.Add(record)
		}
	})
	err = cmp.Or(context.Cause(ctx), err)
	for _, batcher := range batchers {
		err = cmp.Or(batcher.Close(), err)
	}
	return progress, err
}

// among returns a test of whether a stored failure is of one of the runs. It compares
// labels and seeds, since mending a failed run's settings changes its id.
func among(runs []experiments.Run) func(results.Key) bool {
	set := sync.OnceValue(func() map[results.Key]bool {
		keys := map[results.Key]bool{}
		for _, run := range runs {
			keys[results.Key{Condition: run.Condition.Label(), Seed: run.Seed}] = true
		}
		return keys
	})
	return func(key results.Key) bool { return set()[results.Key{Condition: key.Condition, Seed: key.Seed}] }
}
