package compact

import (
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// workspace is the memory in which a policy runs its batches. It takes megabytes, and a run only a
// tenth of a second, so one policy hands it on to the next.
type workspace struct {
	shape network.Shape
	views *catalogue
	batch *viewBatch

	// These are made on first use, since many policies only play.
	reference *reference
	gradient  *network.Gradient
}

var spareWorkspaces sync.Pool

func newWorkspace(env envs.Sight, shape network.Shape) *workspace {
	w, _ := spareWorkspaces.Get().(*workspace)
	if w == nil || !slices.Equal(w.shape, shape) {
		w = &workspace{shape: shape, views: newCatalogue(shape)}
	}
	w.views.begin(env, envs.Coarse.ObservedByPolicy)
	return w
}

// Release lets another policy have this one's working memory. It ends the batch, and keeps the weights.
func (p *Policy) Release() {
	if p.workspace != nil {
		spareWorkspaces.Put(p.workspace)
		p.workspace = nil
	}
}
