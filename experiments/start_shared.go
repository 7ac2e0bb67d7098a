package experiments

import (
	"context"
	"sync"

	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// sharedStart is what the runs that begin from one network work out once.
type sharedStart struct {
	network func() (network.Network, error)

	mutex       sync.Mutex
	evaluations map[settings.Eval]evaluation
}

func newSharedStart(ctx context.Context, run Run) *sharedStart {
	return &sharedStart{
		network:     sync.OnceValues(func() (network.Network, error) { return run.WarmStart(ctx) }),
		evaluations: map[settings.Eval]evaluation{},
	}
}

// evaluation returns that of the start under some settings. Only the first run to ask evaluates it.
func (s *sharedStart) evaluation(eval settings.Eval, evaluate func() (evaluation, error)) (evaluation, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known := s.evaluations[eval]; known != nil {
		return known, nil
	}
	measured, err := evaluate()
	if err == nil {
		s.evaluations[eval] = measured
	}
	return measured, err
}
