package experiments

import (
	"context"

	"github.com/rewardlab/rewardlab/results"
)

// TrainForSteps trains the compact network until it has taken so many steps of its environment, or ctx ends.
// It returns only the weights. Its schedules go by the steps taken, since nobody knows how many updates those
// will make: it skips through the numbers of the condition's updates, which should be many.
func (r Run) TrainForSteps(ctx context.Context, steps, workers int, took func(steps int)) ([]results.Tensor, error) {
	run, release, err := r.Open(workers)
	if err != nil {
		return nil, err
	}
	defer release()
	policy := run.Condition.newPolicy(run.InitialNetwork())
	defer policy.Release()
	t := newUnrecordedTrainer(run, policy)
	for update, taken := 0, 0; update < t.updates && ctx.Err() == nil; {
		if err := t.update(update); err != nil {
			return nil, err
		}
		played := len(t.player.batch.Steps) - 1 // The first is the root.
		took(played)
		taken += played
		update = max(update+1, taken*t.updates/steps)
	}
	return policy.Weights(), nil
}
