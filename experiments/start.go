package experiments

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/oracles"
)

// noviceSteps is how long the network imitates the novice. It is a variable so that a
// test can compare devices before their rounding errors have grown.
var noviceSteps = 400

// lesson is one teacher's part in a warm start.
type lesson struct {
	shown []teacher.Demonstration
	steps int
	draws philox.Address // of its batches
}

// lessons lists what a run's start is taught. The oracle's lesson comes on top of the novice's.
func (r Run) lessons() []lesson {
	c := r.Condition
	start := c.settings.Start
	first := philox.Address{Seed: r.Seed, Stream: philox.NoviceBatches}
	switch start.Teacher {
	case "none":
		return nil
	case "episodes":
		return []lesson{{shown: start.Episodes.demonstrations(c.env, r.Seed), steps: start.Steps, draws: first}}
	}
	novice := lesson{shown: teacher.Novice(c.oracle, r.Seed, start.stop()), steps: noviceSteps, draws: first}
	if c.settings.Policy.IsModel() {
		novice.steps = start.Steps
	}
	if start.Teacher == "novice" {
		return []lesson{novice}
	}
	return []lesson{novice, {
		shown: teacher.Oracle(c.oracle, r.Seed, start.Demonstrations, start.KeepHigh),
		steps: start.Steps,
		draws: philox.Address{Seed: r.Seed, Stream: philox.OracleBatches},
	}}
}

// warmStart returns the network that training begins from.
func (r Run) warmStart(ctx context.Context) (network.Network, error) {
	taught := r.initialNetwork()
	for _, l := range r.lessons() {
		pupil := compact.New(r.Condition.env, taught)
		if err := teacher.Imitate(ctx, pupil, l.shown, l.steps, l.draws); err != nil {
			return taught, err
		}
		pupil.Release()
		taught = pupil.Network()
	}
	return taught, nil
}

func (r Run) initialNetwork() network.Network {
	var source philox.Source
	return network.New(r.Condition.shape, source.Seek(philox.Address{Seed: r.Seed, Stream: philox.Weights}))
}

// newPolicy returns the condition's policy, which starts as a copy of a network.
func (c *Condition) newPolicy(start network.Network) *compact.Policy {
	return compact.New(c.env, start)
}

// startKey is the same for the runs that begin from the same network.
type startKey struct {
	oracle *oracles.Oracle
	policy string
	start  string
	seed   int64
}

func (r Run) startKey() startKey {
	c := r.Condition
	return startKey{
		oracle: c.oracle,
		policy: fmt.Sprint(c.settings.Policy.Hidden, c.settings.Policy.TurnInput),
		start:  c.settings.Start.spelling(),
		seed:   r.Seed,
	}
}

// spelling is the same for the starts whose teachers show the same.
func (s Start) spelling() string {
	switch s.Teacher {
	case "novice":
		return fmt.Sprintln(s.Teacher, s.stop())
	case "oracle":
		return fmt.Sprintln(s.Teacher, s.stop(), s.Demonstrations, s.Steps, s.KeepHigh)
	case "episodes":
		return fmt.Sprintln(s.Teacher, s.From, s.Steps)
	default:
		return s.Teacher
	}
}

// byStart groups the runs that begin from the same network.
func byStart(runs []Run) [][]Run { return lo.PartitionBy(runs, Run.startKey) }
