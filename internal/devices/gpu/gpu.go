// Package gpu trains many runs at once on an NVIDIA GPU. It hands their settings and rewards to the
// kernels of the package cuda, and makes rows of what comes back.
package gpu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

// Device is an [experiments.Device]. The CPU walks the runs' greedy trees and builds their rows meanwhile.
// It needs a build with the tag cuda.
type Device struct {
	device  *cuda.Device
	workers int
	cloning cuda.Cloning
	queue   queue
	busy    time.Duration

	mutex  sync.Mutex // guards tables
	tables map[tableKey]*cuda.Table
}

// Open opens a GPU by its index among those that CUDA_VISIBLE_DEVICES shows.
// So many CPU cores will serve it.
func Open(index, workers int) (*Device, error) {
	device, err := cuda.Open(index)
	if err != nil {
		return nil, err
	}
	g := &Device{
		device:  device,
		workers: max(workers, 1),
		tables:  map[tableKey]*cuda.Table{},
		cloning: cuda.Cloning{
			Rate:           teacher.LearningRate,
			Batch:          teacher.BatchSize,
			NoviceEpisodes: teacher.NoviceEpisodes,
			NoviceSteps:    teacher.NoviceSteps,

			ExploitShare: teacher.ExploitShare,
		},
	}
	g.queue.trainAll = g.trainAll
	return g, nil
}

// Close releases the GPU.
func (g *Device) Close() error { return g.device.Close() }

// String returns the GPU's name, and how long it has spent on batches.
func (g *Device) String() string {
	return fmt.Sprintf("%s, busy for %.2f s", g.device.Name(), g.busy.Seconds())
}

// Check implements [experiments.Device].
func (g *Device) Check(c *experiments.Condition) error {
	_, _, err := g.translate(c)
	return err
}

// trainedBatch is a batch on its way from the GPU to the tables.
type trainedBatch struct {
	runs    []experiments.Run
	outputs []cuda.Output
	each    time.Duration // the batch's time, shared equally
}

// Train implements [experiments.Device].
func (g *Device) Train(ctx context.Context, runs []experiments.Run, finished report) error {
	return g.queue.train(ctx, runs, finished)
}

func (g *Device) trainAll(ctx context.Context, runs []experiments.Run, finished report) error {
	trained := make(chan trainedBatch)
	var recording sync.WaitGroup
	recording.Go(func() {
		// A batch that the GPU has finished is kept, even after an interrupt.
		for batch := range trained {
			cores.InOrder(context.WithoutCancel(ctx), g.workers, len(batch.runs), func(i int) {
				record, err := cores.Guard(func() (*results.Record, error) {
					return recordOutput(batch.runs[i], &batch.outputs[i], batch.each)
				})
				finished(batch.runs[i], record, err)
			})
		}
	})
	defer recording.Wait()
	defer close(trained)
	for _, alike := range lo.PartitionBy(runs, g.modelKey) {
		if err := g.trainAlike(ctx, slices.Concat(experiments.ByStart(alike)...), trained); err != nil {
			return err
		}
	}
	return nil
}

// trainAlike trains runs of one model in batches. The runs that share a start must
// stand side by side.
func (g *Device) trainAlike(ctx context.Context, runs []experiments.Run, trained chan<- trainedBatch) (err error) {
	model, jobs, err := g.compile(runs)
	if err != nil {
		return err
	}
	trainer, err := g.device.Load(model, jobs)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, trainer.Close()) }()

	size := trainer.BatchSize()
	// prepare starts to build a batch in the background, and returns a way to wait for it.
	prepare := func(first int) func() cuda.Batch {
		first = min(first, len(runs))
		end := min(first+size, len(runs))
		await := sync.OnceValue(func() cuda.Batch { return g.newBatch(runs[first:end], jobs[first:end]) })
		go await()
		return await
	}
	awaitNext := prepare(0)
	for first := 0; first < len(runs); first += size {
		batch := awaitNext()
		awaitNext = prepare(first + size)
		began := time.Now()
		outputs, err := trainer.Train(ctx, batch)
		if err != nil {
			return err
		}
		elapsed := time.Since(began)
		g.busy += elapsed
		trained <- trainedBatch{
			runs:    runs[first:][:len(outputs)],
			outputs: outputs,
			each:    elapsed / time.Duration(len(outputs)),
		}
	}
	return nil
}

// newBatch gives each start the weights that the kernels begin from.
func (g *Device) newBatch(runs []experiments.Run, jobs []cuda.Run) cuda.Batch {
	batch := cuda.Batch{Runs: jobs}
	starts := experiments.ByStart(runs)
	if len(runs) == 0 {
		return batch
	}
	for i, sharers := range starts {
		batch.StartOf = append(batch.StartOf, slices.Repeat([]int{i}, len(sharers))...)
	}
	size := cuda.PackedSize(runs[0].Condition.Shape())
	batch.Starts = make([]float32, len(starts)*size)
	cores.InOrder(context.Background(), g.workers, len(starts), func(i int) {
		cuda.Pack(batch.Starts[i*size:], beforeKernels(starts[i][0]))
	})
	return batch
}

// beforeKernels returns a start's initial weights. The kernels have no episodes to clone, so
// such a start is made here. If it diverges, so do its runs, at update 0.
func beforeKernels(r experiments.Run) network.Network {
	if r.Condition.Settings().Start.Teacher != "episodes" {
		return r.InitialNetwork()
	}
	cloned, _ := r.WarmStart(context.Background())
	return cloned
}
