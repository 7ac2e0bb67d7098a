package cuda

import (
	"errors"
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// ErrNotBuilt is what Open returns in the default build.
var ErrNotBuilt = errors.New("this build has no CUDA support, which takes Linux and a C compiler. " +
	"With those, `pip install` adds it on x86-64, and `make cuda` in a clone (see docs/gpu.md)")

// Device is an open GPU. One goroutine at a time may use it.
type Device struct{ driver driver }

// Open opens a GPU by its index among those that CUDA_VISIBLE_DEVICES shows.
func Open(index int) (*Device, error) {
	opened, err := openDriver(index)
	if err != nil {
		return nil, err
	}
	return &Device{opened}, nil
}

// Name returns the GPU's product name.
func (d *Device) Name() string { return d.driver.limits().name }

// Close releases the GPU.
func (d *Device) Close() error { return d.driver.close() }

// MaxEpisodes is the most episodes that a block plays together.
const MaxEpisodes = 16384

// Episodes returns how many episodes a block sets aside room for.
func (s Settings) Episodes(cloning Cloning) int {
	const evalChunk = 2 * threads // more would merge more views, but take shared memory
	return int(max(s.Cases*s.Generations, s.Screens*s.Cases*s.ScreenTries, s.EvalSamples, cloning.Batch, evalChunk))
}

// Model is what the runs of a batch have in common.
type Model struct {
	Env      envs.Interview
	Oracle   *Table
	Shape    network.Shape
	Cloning  Cloning
	Episodes int
}

// Run is one run of a batch.
type Run struct {
	Settings Settings
	Seed     int64
	Terms    []Term
}

// Trainer holds a model's tables on the GPU, and trains batches of its runs.
type Trainer struct {
	tables      memory
	shape       network.Shape
	launch      launch
	terms       map[*Table]term
	rubrics     map[*Table]rubric
	sharedBytes int
	blocks      int
	room        int // how many runs fit in the memory left
}

// maxBatchBytes bounds a batch, whose results the host must hold too.
const maxBatchBytes = 1 << 30

// Load uploads the compiled tables that the runs need, and sizes the grid and the
// batches to the free memory.
func (d *Device) Load(model Model, runs []Run) (*Trainer, error) {
	t := &Trainer{
		tables:  memory{driver: d.driver},
		shape:   model.Shape,
		terms:   map[*Table]term{},
		rubrics: map[*Table]rubric{},
	}
	m := &t.tables
	t.launch = launch{Env: uploadEnv(m, model.Env, model.Oracle), Net: newNet(model.Shape), Cloning: model.Cloning}
	var needed room
	largest := 0
	for _, run := range runs {
		needed.makeFor(run, model.Cloning)
		largest = max(largest, t.sizes(run).bytes())
		for _, used := range run.Terms {
			t.uploadTerm(model.Env.Spec(), used)
		}
	}
	var perProcessor, free int
	t.sharedBytes, perProcessor = t.launch.plan(d.driver.limits(), model.Episodes, needed)
	if m.err == nil {
		free, m.err = d.driver.freeMemory()
	}
	usable := free / 4 * 3
	// The driver rounds allocations up, and needs some memory itself.
	scratch := int(t.launch.Layout.ScratchBytes)
	t.blocks = min(d.driver.limits().processors*perProcessor, len(runs), usable/(scratch+largest))
	if m.err == nil && t.blocks == 0 {
		m.err = fmt.Errorf("out of GPU memory: one run needs %.1f MiB, and %.1f MiB are free",
			float64(scratch+largest)/(1<<20), float64(free)/(1<<20))
	}
	t.launch.Scratch = allocate[uint8](m, t.blocks*scratch)
	t.room = min(usable-t.blocks*scratch, max(maxBatchBytes, largest)) / largest
	if m.err != nil {
		return nil, m.release()
	}
	return t, nil
}

// BatchSize returns how many runs to train at once: enough to keep every block
// busy for a few runs, and few enough for the host to store one batch while the
// GPU trains the next.
func (t *Trainer) BatchSize() int {
	const runsPerBlock = 4
	return min(t.room, runsPerBlock*t.blocks)
}

// Close frees the tables.
func (t *Trainer) Close() error { return t.tables.release() }
