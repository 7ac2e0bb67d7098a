package experiments

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/oracles"
)

// bindTeacher reads any episodes that the start clones, and puts their hash in place of their path.
func (c *Condition) bindTeacher() (err error) {
	start := &c.settings.Start
	if err := c.task.RefuseLive("a teacher"); err != nil && start.Teacher != "none" && start.Recording == nil {
		return document.At("start", "teacher").Errorf("%v; leave it at none", err)
	}
	if start.Teacher != "episodes" {
		start.Recording = nil
		if start.Teacher == "oracle" {
			return document.At("start", "teacher").Wrap(c.task.NeedOracle("this teacher"))
		}
		return nil
	}
	if start.Recording == nil {
		start.Recording, err = teacher.ReadRecording(c.env, start.From, start.Arm)
		if err != nil {
			return err
		}
	}
	start.From = start.Recording.Hash
	start.Arm = start.Recording.Arm
	return nil
}

// Courses lists what a run's start is taught. The oracle's course comes on top of the novice's.
func (r Run) Courses() ([]teacher.Course, error) {
	c := r.Condition
	start := c.settings.Start
	course := func(shown []teacher.Demonstration, batches philox.Stream) teacher.Course {
		draws := philox.Address{Seed: r.Seed, Stream: batches}
		return teacher.Course{Shown: shown, Steps: start.Steps, Batch: start.Batch, Draws: draws}
	}
	switch start.Teacher {
	case "none":
		return nil, nil
	case "episodes":
		return []teacher.Course{course(start.Recording.Demonstrations(c.env, r.Seed), philox.NoviceBatches)}, nil
	}
	novice := course(teacher.Novice(c.task, r.Seed, start.Stop), philox.NoviceBatches)
	if !c.settings.Policy.IsModel() {
		novice.Steps = teacher.NoviceSteps
	}
	if start.Teacher == "novice" {
		return []teacher.Course{novice}, nil
	}
	oracle, err := c.task.Oracle()
	if err != nil {
		return nil, err
	}
	shown := teacher.Oracle(oracle, r.Seed, start.Demonstrations, start.KeepHigh)
	return []teacher.Course{novice, course(shown, philox.OracleBatches)}, nil
}

// WarmStart returns the compact network that training begins from.
func (r Run) WarmStart(ctx context.Context) (network.Network, error) {
	taught := r.InitialNetwork()
	courses, err := r.Courses()
	var sight envs.Sight = r.Condition.env
	if recording := r.Condition.settings.Start.Recording; recording != nil && recording.Sight != nil {
		sight = recording.Sight
	}
	for _, course := range courses {
		pupil := compact.New(sight, taught)
		if err := teacher.Imitate(ctx, pupil, course.Shown, course.Steps, course.Draws); err != nil {
			return taught, err
		}
		pupil.Release()
		taught = pupil.Network()
	}
	return taught, err
}

// InitialNetwork returns the compact network before its warm start.
func (r Run) InitialNetwork() network.Network {
	var source philox.Source
	return network.New(r.Condition.shape, source.Seek(philox.Address{Seed: r.Seed, Stream: philox.Weights}))
}

// newPolicy returns the condition's policy, which starts as a copy of a network.
func (c *Condition) newPolicy(start network.Network) *compact.Policy {
	return compact.New(c.task.Sight(), start)
}

// startKey is the same for the runs that begin from the same network.
type startKey struct {
	task   *oracles.Task
	policy string
	start  string
	seed   int64
}

func (r Run) startKey() startKey {
	c := r.Condition
	return startKey{
		task:   c.task,
		policy: fmt.Sprint(c.settings.Policy.Hidden, c.settings.Policy.TurnInput),
		start:  c.settings.Start.Spelling(),
		seed:   r.Seed,
	}
}

// ByStart groups the runs that begin from the same network.
func ByStart(runs []Run) [][]Run { return lo.PartitionBy(runs, Run.startKey) }
