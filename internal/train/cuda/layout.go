package cuda

import (
	"math/bits"

	"github.com/rewardlab/rewardlab/internal/train/network"
)

func newNet(shape network.Shape) net {
	n := net{Depth: int32(len(shape))}
	for l, from := range shape {
		n.Layers[l] = layer{
			Rows:   int32(from.Rows),
			Cols:   int32(from.Cols),
			Stride: int32(from.Cols + 4),
			Offset: n.Size,
		}
		n.Size += (n.Layers[l].Rows + 1) * n.Layers[l].Stride
	}
	return n
}

// eachRow pairs each row of a network's weights with the same row in the GPU's layout.
func eachRow(host network.Network, device []float32, visit func(host, device []float32)) {
	n := newNet(host.Shape)
	for l, from := range host.Shape {
		for row := range from.Rows + 1 {
			visit(
				host.Weights[from.Offset+row*from.Cols:][:from.Cols],
				device[int(n.Layers[l].Offset)+row*int(n.Layers[l].Stride):][:from.Cols],
			)
		}
	}
}

// room counts what only some runs keep in a block's scratch.
type room struct{ demonstrations, groups, saturated int }

func (r *room) makeFor(run Run, cloning Cloning) {
	s := &run.Settings
	if s.Teacher != teacherNone {
		r.demonstrations = max(r.demonstrations, int(cloning.NoviceEpisodes))
	}
	if s.Teacher == teacherOracle {
		r.demonstrations = max(r.demonstrations, int(s.Demonstrations))
	}
	if s.Screens != 0 {
		r.groups = max(r.groups, int(s.Cases))
		r.saturated = max(r.saturated, int(s.Cases)*len(run.Terms))
	}
}

// plan sets the launch's layout, and returns the bytes of shared memory that a
// block needs and how many blocks run on each processor. It prefers two blocks
// with their near arrays in shared memory, then one, then device memory.
func (l *launch) plan(gpu limits, episodes int, needed room) (sharedBytes, perProcessor int) {
	const minTileRows = 24
	for _, option := range []struct{ bytes, blocks int }{
		{gpu.sharedTogether, blocksPerProcessor},
		{gpu.sharedAlone, 1},
	} {
		for rows := maxTileRows; rows >= minTileRows; rows -= 4 {
			near := l.planNear(rows, episodes)
			if near <= option.bytes {
				l.Layout.Shared = 1
				l.planFar(0, needed)
				return near, option.blocks
			}
		}
	}
	l.planFar(l.planNear(maxTileRows, episodes), needed)
	return 0, blocksPerProcessor
}

// offsets hands out aligned byte offsets.
type offsets struct{ end int }

func (o *offsets) take(bytes int) int {
	const alignment = 16 // a float4
	first := o.end
	o.end += (bytes + alignment - 1) / alignment * alignment
	return first
}

func (l *launch) planNear(rows, episodes int) int {
	var o offsets
	take := func(bytes int) int32 { return int32(o.take(bytes)) }
	slotBits := bits.Len(uint(2*episodes - 1))
	inputsWidth := int(l.Env.MostOnes) + 4 // and a count, the phase, the turn and the bias
	l.Layout = layout{
		TileRows:    int32(rows),
		MaxEpisodes: int32(episodes),
		SlotBits:    int32(slotBits),
		InputsWidth: int32(inputsWidth),
		Weights:     take(4 * int(l.Net.Size)),
		Gradient:    take(4 * int(l.Net.Size)),
		Slopes:      take(8 * rows * int(l.Net.Layers[l.Net.Depth-1].Cols)),
		Inputs:      take(rows * inputsWidth),
		Legal:       take(8 * rows),
		Entropy:     take(4 * rows),
		Users:       take(8 * int(l.Net.Layers[0].Rows+1)),
		Slots:       take(4 << slotBits),
		Leaders:     take(4 * ((episodes + 31) / 32)),
	}
	for i := range l.Net.Depth {
		l.Net.Layers[i].Outputs = take(4 * rows * int(l.Net.Layers[i].Stride))
	}
	return o.end
}

func (l *launch) planFar(first int, needed room) {
	o := offsets{first}
	take := func(bytes int) int64 { return int64(o.take(bytes)) }
	episodes := int(l.Layout.MaxEpisodes)
	turns := int(l.Env.MaxTurns)
	decisions := episodes * (turns + 1) // A two-phase episode also decides to stop.
	l.Layout.Episodes = take(episodes * sizeOf[episode]())
	l.Layout.Views = take(decisions * sizeOf[view]())
	l.Layout.Decisions = take(decisions * 4)
	l.Layout.LogProbs = take(decisions * 8)
	l.Layout.Returns = take(decisions * 8)
	l.Layout.Moments = take(2 * 4 * int(l.Net.Size))
	l.Layout.Demonstrations = take(needed.demonstrations * turns * sizeOf[view]())
	l.Layout.Groups = take(needed.groups * sizeOf[group]())
	l.Layout.Saturated = take(needed.saturated * 8)
	l.Layout.TriedSaturated = take(needed.saturated * 8)
	l.Layout.ScratchBytes = int64(o.end)
}
