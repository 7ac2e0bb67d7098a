package cuda

import (
	"context"
	"fmt"
	"math"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// Batch is runs, and the policies that they start from.
type Batch struct {
	Runs []Run
	// StartOf holds, for each run, the index of its start. They count up from 0.
	StartOf []int
	// Starts holds the weights before the warm start, as [Pack] writes them.
	Starts []float32
}

// PackedSize returns the length of one network in the GPU's layout.
func PackedSize(shape network.Shape) int { return int(newNet(shape).Size) }

// Pack writes a network in the GPU's layout to dst, which is all zeros.
func Pack(dst []float32, n network.Network) {
	eachRow(n, dst, func(host, device []float32) { copy(device, host) })
}

// Output is what the GPU made of one run.
type Output struct {
	// Diverged, EmptyBand, or a BadTerm of 0 or more, means that the run failed at FailedUpdate. With
	// an empty band, the first update's Reward is the mean of the cases last tried.
	Diverged, EmptyBand   bool
	BadTerm, FailedUpdate int

	Stats     []Stats
	TermMeans []float64 // by update and term
	Tallies   []Tally   // by evaluation and risk group

	shape       network.Shape
	checkpoints []float32
}

// Policy returns the network at the run's i-th evaluation.
func (o *Output) Policy(i int) network.Network {
	n := network.Network{Shape: o.shape, Weights: make([]float32, o.shape.Size())}
	eachRow(n, o.checkpoints[i*PackedSize(o.shape):], func(host, device []float32) { copy(host, device) })
	return n
}

// sizes are the lengths of a run's arrays, or the offsets of those in a batch's.
type sizes struct{ terms, start, state, stats, termMeans, tallies, checkpoints int }

func (t *Trainer) sizes(run Run) sizes {
	updates := int(run.Settings.Updates)
	every := int(run.Settings.EvalEvery)
	weights := int(t.launch.Net.Size)
	evaluations := (updates+every-1)/every + 1
	return sizes{
		terms:       len(run.Terms),
		start:       weights,
		state:       (1 + lo.Ternary(run.Settings.Stages > 1, stateJudge, stateSecondMoment)) * weights,
		stats:       updates,
		termMeans:   updates * len(run.Terms),
		tallies:     evaluations * int(envs.All),
		checkpoints: evaluations * weights,
	}
}

func (s sizes) plus(o sizes) sizes {
	return sizes{
		terms:       s.terms + o.terms,
		state:       s.state + o.state,
		stats:       s.stats + o.stats,
		termMeans:   s.termMeans + o.termMeans,
		tallies:     s.tallies + o.tallies,
		checkpoints: s.checkpoints + o.checkpoints,
	}
}

// bytes counts a start of the run's own too.
func (s sizes) bytes() int {
	return 2*sizeOf[job]() + s.terms*sizeOf[term]() + 4*(s.start+s.state+s.checkpoints) + s.stats*sizeOf[Stats]() +
		8*s.termMeans + s.tallies*sizeOf[Tally]()
}

// launchEpisodes is about how many episodes each run plays in one launch: a
// fraction of a second's work, so that an interrupt is soon seen.
const launchEpisodes = 1 << 17

// Train makes the warm starts, updates and sampled evaluations of a batch.
func (t *Trainer) Train(ctx context.Context, batch Batch) ([]Output, error) {
	m := &memory{driver: t.tables.driver}
	offsets := make([]sizes, len(batch.Runs)+1)
	var terms []term
	for i, run := range batch.Runs {
		offsets[i+1] = offsets[i].plus(t.sizes(run))
		for _, used := range run.Terms {
			terms = append(terms, t.termOf(used))
		}
	}
	total := offsets[len(batch.Runs)]
	all := job{
		Terms:       upload(m, terms),
		Start:       upload(m, batch.Starts),
		State:       allocate[float32](m, total.state),
		Stats:       allocate[Stats](m, total.stats),
		TermMeans:   allocate[float64](m, total.termMeans),
		Tallies:     allocate[Tally](m, total.tallies),
		Checkpoints: allocate[float32](m, total.checkpoints),
	}
	var jobs, starts []job
	longest := int32(0)
	stretch := int32(launchEpisodes)
	for i, run := range batch.Runs {
		at := offsets[i]
		s := run.Settings
		jobs = append(jobs, job{
			Settings:    s,
			Seed:        run.Seed,
			Terms:       all.Terms.at(at.terms),
			TermCount:   int32(len(run.Terms)),
			Progress:    progress{Fault: faultNone, BestReward: math.Inf(-1)},
			Start:       all.Start.at(batch.StartOf[i] * int(t.launch.Net.Size)),
			State:       all.State.at(at.state),
			Stats:       all.Stats.at(at.stats),
			TermMeans:   all.TermMeans.at(at.termMeans),
			Tallies:     all.Tallies.at(at.tallies),
			Checkpoints: all.Checkpoints.at(at.checkpoints),
		})
		if s.Teacher != teacherNone && (i == 0 || batch.StartOf[i] != batch.StartOf[i-1]) {
			starts = append(starts, jobs[i])
		}
		longest = max(longest, s.Updates)
		stretch = min(stretch, max(launchEpisodes/(s.Cases*s.Generations*s.Iterations), 1))
	}

	argument := allocate[launch](m, 1)
	stored := upload(m, jobs)
	// One that diverges fails its runs at update 0.
	t.run(ctx, m, "warm_start", argument, upload(m, starts), len(starts), 0, 0)
	for from := int32(0); from <= longest; from += stretch {
		t.run(ctx, m, "train", argument, stored, len(jobs), from, from+stretch)
	}

	jobs = download(m, stored, len(jobs))
	stats := download(m, all.Stats, total.stats)
	termMeans := download(m, all.TermMeans, total.termMeans)
	tallies := download(m, all.Tallies, total.tallies)
	checkpoints := download(m, all.Checkpoints, total.checkpoints)
	if err := m.release(); err != nil {
		return nil, err
	}
	outputs := make([]Output, len(jobs))
	for i, done := range jobs {
		from := offsets[i]
		to := offsets[i+1]
		outputs[i] = Output{
			Diverged:     done.Progress.Fault == faultDiverged,
			EmptyBand:    done.Progress.Fault == faultEmptyBand,
			BadTerm:      -1,
			FailedUpdate: int(done.Progress.FaultUpdate),
			Stats:        stats[from.stats:to.stats],
			TermMeans:    termMeans[from.termMeans:to.termMeans],
			Tallies:      tallies[from.tallies:to.tallies],
			shape:        t.shape,
			checkpoints:  checkpoints[from.checkpoints:to.checkpoints],
		}
		if done.Progress.Fault < faultDiverged {
			outputs[i].BadTerm = int(done.Progress.Fault)
		}
	}
	return outputs, nil
}

func (t *Trainer) run(
	ctx context.Context,
	m *memory,
	kernel string,
	argument ptr[launch],
	jobs ptr[job],
	count int,
	from, to int32,
) {
	if m.err == nil {
		m.err = ctx.Err()
	}
	l := t.launch
	l.Jobs = jobs
	l.Count = int32(count)
	l.From = from
	l.To = to
	store(m, argument, []launch{l})
	if m.err != nil || count == 0 {
		return
	}
	if err := m.driver.launch(kernel, min(t.blocks, count), t.sharedBytes, uint64(argument)); err != nil {
		m.err = fmt.Errorf("the GPU kernel %s failed: %w", kernel, err)
	}
}
