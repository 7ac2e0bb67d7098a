package advice

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// A study's seeds end at 2^53. Each use of pilot runs has a stretch of its own above that, so
// that nothing is judged on the seeds that chose it.
const (
	forecastSeeds = 1<<53 + 1 + iota<<32
	searchSeeds
	confirmationSeeds
)

// piloter trains runs in one environment that no folder stores.
type piloter struct {
	device experiments.Device
	bar    failure.Bar
	// bestFound is what regrets are taken against, where there is no oracle.
	bestFound *BestFound
	// seeds is how many pilots it takes to say how training ends.
	seeds int
	// These make the twins of any condition that has a language model.
	modelStarts ModelStarts
	twinRate    float64
	// intervention, if set, changes each condition that is trained: a model's twin, and not the model.
	intervention func(*settings.Settings)
	// finished, if set, is called after each run, one call at a time.
	finished func(*experiments.Condition)
}

func newPiloter(device experiments.Device, c *experiments.Condition) *piloter {
	return &piloter{device: device, twinRate: middleRate, seeds: PilotSeeds(c)}
}

// trainedFor returns what is trained for a condition. Its seeds take these in turn.
func (p *piloter) trainedFor(c *experiments.Condition) ([]*experiments.Condition, error) {
	twins, err := twinsOf(c, p.modelStarts, p.twinRate)
	if err != nil {
		return nil, err
	}
	return lo.MapErr(twins, func(twin *experiments.Condition, _ int) (*experiments.Condition, error) {
		return twin.With(func(s *settings.Settings) {
			if p.intervention != nil {
				p.intervention(s)
			}
			asPilot(s)
		})
	})
}

// check refuses a condition that cannot be piloted.
func (p *piloter) check(c *experiments.Condition) error {
	trained, err := p.trainedFor(c)
	if err != nil {
		return err
	}
	return p.device.Check(trained[0])
}

// evenly rounds a number of seeds up, so that each of a model's starts has as many.
func (p *piloter) evenly(seeds int) int {
	starts := max(len(p.modelStarts.distinct()), 1)
	return (seeds + starts - 1) / starts * starts
}

// atRate returns the piloter with its twins at another step size.
func (p *piloter) atRate(rate float64) *piloter {
	other := *p
	other.twinRate = rate
	return &other
}

// asPilot drops the evaluations and logs that no pilot needs. Its training stays the same.
func asPilot(s *settings.Settings) {
	s.Eval.Episodes = 0
	s.Metrics = nil
	if s.Train.Stages == 1 { // Stages take their checkpoints at evaluations.
		s.Eval.Every = max(s.Train.Updates, 1)
		s.Eval.SkipsStart = s.Start.Teacher != "oracle"
	}
}

// train trains each condition on so many seeds from the first, and returns its pilots by seed.
// It stops if a reward function fails.
func (p *piloter) train(
	ctx context.Context, conditions []*experiments.Condition, firstSeed int64, seeds int,
) ([][]pilot, error) {
	pilots := make([][]pilot, len(conditions))
	places := map[*experiments.Condition]int{}
	var runs []experiments.Run
	for i, c := range conditions {
		trained, err := p.trainedFor(c)
		if err != nil {
			return nil, err
		}
		pilots[i] = make([]pilot, seeds)
		for seed := firstSeed; seed < firstSeed+int64(seeds); seed++ {
			run := experiments.Run{Condition: trained[seed%int64(len(trained))], Seed: seed}
			places[run.Condition] = i
			runs = append(runs, run)
		}
	}
	var mutex sync.Mutex
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := p.device.Train(ctx, runs, func(run experiments.Run, record *results.Record, err error) {
		if errors.Is(err, rewards.ErrFunction) {
			stop(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		made := pilot{err: err}
		if err == nil {
			made = p.read(record)
			made.trained = run.Condition
		}
		pilots[places[run.Condition]][run.Seed-firstSeed] = made
		if p.finished != nil {
			p.finished(run.Condition)
		}
	})
	return pilots, cmp.Or(context.Cause(ctx), err)
}
