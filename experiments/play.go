package experiments

import (
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/rewards"
)

// batch is some played episodes. Those of one case are a group, and stand side by side.
type batch struct {
	*rollout.Rollout
	temperature float64
	groups      []group
}

// group is the case of one group, with what the training aids have decided about it.
type group struct {
	envs.Case
	// number is part of the address of its episodes' draws.
	number int
	// dropped means that its episodes are played and logged, but not learnt from.
	dropped bool
	// saturated holds, for each term that is a rubric, the criteria that do not count.
	saturated []envs.Set
}

// saturated returns that of each group, or nil if they have none.
func (b *batch) saturated() [][]envs.Set {
	if b.groups[0].saturated == nil {
		return nil
	}
	return lo.Map(b.groups, func(g group, _ int) []envs.Set { return g.saturated })
}

// player makes the first step of an update: it plays each of the update's cases
// num_generations times.
type player struct {
	run    Run
	cases  caseDrawer
	screen *screen // nil unless cases are screened
	filter *filter // nil without filter_groups
	batch  batch
}

func newPlayer(run Run, start agent.Policy) *player {
	c := run.Condition
	train := &c.settings.Train
	return &player{
		run:    run,
		cases:  caseDrawer{run: run},
		screen: newScreen(run, start),
		filter: newFilter(c),
		batch: batch{
			Rollout:     c.NewRollout(train.Cases * train.NumGenerations),
			temperature: train.Temperature.To,
			groups:      make([]group, train.Cases),
		},
	}
}

// play returns the episodes of an update, which are valid until the next call. It reads the
// update's reward only to filter groups.
func (p *player) play(policy agent.Actor, update int, reward rewards.Reward) (*batch, error) {
	train := &p.run.Condition.settings.Train
	if !train.Temperature.IsFlat() {
		p.batch.temperature = train.Temperature.At(update, train.Updates)
	}
	var err error
	if p.filter != nil {
		err = p.chooseUnequalGroups(policy, update, reward)
	} else {
		err = p.chooseCases(update, 0)
	}
	if err != nil {
		return nil, err
	}
	return &p.batch, p.playGroups(policy, update, true)
}

// chooseCases gives the groups the cases of one round. Only a filter needs more than round 0.
func (p *player) chooseCases(update, round int) error {
	groups := p.batch.groups
	for i := range groups {
		groups[i].number = round*len(groups) + i
	}
	if p.screen != nil {
		return p.screen.choose(groups, update, round, p.batch.temperature)
	}
	for i := range groups {
		groups[i].Case, _ = p.cases.draw(update, groups[i].number)
		groups[i].dropped = false
	}
	return nil
}

func (p *player) playGroups(policy agent.Actor, update int, learning bool) error {
	c := p.run.Condition
	firstPhase := c.schedule.FirstAfter(update + 1)
	p.batch.Reset()
	for i := range p.batch.groups {
		g := &p.batch.groups[i]
		draws := philox.Address{Seed: p.run.Seed, Stream: philox.TrainActions, Update: update, Case: g.number}
		p.batch.Add(g.Case, firstPhase, draws, c.settings.Train.NumGenerations)
	}
	return p.batch.Play(policy, rollout.Options{
		Temperature:      p.batch.temperature,
		Learning:         learning,
		ShareExploration: c.schedule.LearntAt(update) == agent.Exploiting,
	})
}

// restart raises the temperature for a new stage, and has its first policy screen the cases.
func (p *player) restart(from checkpoint) {
	train := &p.run.Condition.settings.Train
	hotter := min(p.batch.temperature*train.TemperatureGrowth, train.MaxTemperature)
	p.batch.temperature = max(hotter, p.batch.temperature)
	if p.screen != nil {
		p.screen.judge = from
	}
}

// TrainingCase returns case i of an update, which is the same under any policy.
func (r Run) TrainingCase(update, i int) envs.Case {
	drawn, _ := (&caseDrawer{run: r}).draw(update, i)
	return drawn
}

// caseDrawer draws the training cases of a run.
type caseDrawer struct {
	run    Run
	source philox.Source
}

// draw returns case i of an update, and the address that it was drawn from. The cases
// of a pool are not stored: each is drawn again from its own address.
func (d *caseDrawer) draw(update, i int) (envs.Case, philox.Address) {
	c := d.run.Condition
	train := &c.settings.Train
	address := philox.Address{Seed: d.run.Seed, Stream: philox.TrainCases, Update: update, Case: i}
	ordinal := update*train.Cases + i
	if train.CasePool > 0 {
		pick := address
		pick.Stream = philox.PoolPicks
		word := uint32(d.source.Seek(pick).Uint64() >> 32)
		ordinal = philox.Below(word, train.CasePool)
		address.Update = 0
		address.Case = ordinal
	}
	risk := envs.All
	if train.CaseSampling == "balanced" {
		risk = c.groups[ordinal%len(c.groups)]
	}
	return c.task.Draw(risk, d.source.Seek(address)), address
}
