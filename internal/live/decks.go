package live

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// This file sorts cases into risk groups. Only the environment knows a case's, so each must be played.

// survey says how that is done.
type survey struct {
	script script // the quickest to end an episode
	// groups are those that the check has met. A case of any other counts in the nearest of them.
	groups []envs.Group
}

// deck implements [envs.Deck].
type deck struct {
	list      *caseList
	rows      []int // of the list, from which its cases come
	isHeldOut bool
	// byGroup has the cases that were sorted. Without a `group` it is nil, and every draw is fresh.
	byGroup map[envs.Group][]envs.Case
}

func asDecks(evaluated, trainingRows *deck) (envs.Deck, envs.Deck) {
	if trainingRows == nil {
		return evaluated, nil
	}
	return evaluated, trainingRows
}

// newDecks returns the one to evaluate on and, if that has held-out rows, one of the training rows.
func (e *Environment) newDecks() (evaluated, trainingRows *deck) {
	training, heldOut := e.cases.sides()
	if len(heldOut) == 0 {
		return &deck{list: e.cases, rows: training}, nil
	}
	return &deck{list: e.cases, rows: heldOut, isHeldOut: true}, &deck{list: e.cases, rows: training}
}

func (d *deck) Draw(group envs.Group, random rand.Source) (c envs.Case, row int) {
	if cases := d.byGroup[group]; cases != nil {
		c = cases[rand.New(random).IntN(len(cases))]
	} else {
		c = d.list.draw(d.rows, random)
	}
	if d.list != nil {
		row = d.list.originals[rowOf(c)]
	}
	return c, row
}

func (d *deck) of(group envs.Group) []envs.Case {
	if group == envs.All {
		return slices.Concat(d.byGroup[envs.Low], d.byGroup[envs.Moderate], d.byGroup[envs.High])
	}
	return d.byGroup[group]
}

func (d *deck) Share(group envs.Group) float64 {
	if d.byGroup == nil {
		return lo.Ternary(group == envs.Low || group == envs.All, 1.0, 0)
	}
	return float64(len(d.of(group))) / float64(len(d.of(envs.All)))
}

func (d *deck) Rows(group envs.Group) int {
	if d.list == nil || d.Share(group) == 0 {
		return 0
	}
	rows := d.rows
	if d.byGroup != nil && group != envs.All {
		rows = lo.Map(d.of(group), func(c envs.Case, _ int) int { return rowOf(c) })
	}
	return len(lo.UniqMap(rows, func(row, _ int) int { return d.list.originals[row] }))
}

func (d *deck) EffectiveCount(group envs.Group) float64 {
	switch {
	case d.isHeldOut:
		return float64(d.Rows(group))
	case d.byGroup != nil:
		return float64(len(d.of(group)))
	default:
		return math.Inf(1)
	}
}

// sortMore plays a batch of fresh cases, and adds each to its group.
func (d *deck) sortMore(p *player, s survey, random rand.Source) error {
	const batch = 64
	probes := lo.Times(batch, func(int) probe { return probe{d.list.draw(d.rows, random), s.script} })
	p.ledger.forget()
	traces, err := p.playAll(probes, false)
	if err != nil {
		return p.env.pool.Fail(err)
	}
	for _, t := range traces {
		group := s.nearest(t.group)
		t.State = int(group)
		d.byGroup[group] = append(d.byGroup[group], t.Case)
	}
	return nil
}

func (s survey) nearest(group envs.Group) envs.Group {
	distance := func(other envs.Group) int { return max(int(other-group), int(group-other)) }
	return lo.MinBy(s.groups, func(a, b envs.Group) bool { return distance(a) < distance(b) })
}

// fill sorts cases until each group has so many. For a rare group it settles for fewer, but not for none.
func (d *deck) fill(p *player, s survey, wanted int, random rand.Source) error {
	const mostPerWanted = 16
	d.byGroup = map[envs.Group][]envs.Case{}
	for {
		counts := lo.Map(s.groups, func(group envs.Group, _ int) int { return len(d.byGroup[group]) })
		if lo.Min(counts) >= wanted || (lo.Min(counts) > 0 && lo.Sum(counts) >= mostPerWanted*wanted) {
			return nil
		}
		if err := d.sortMore(p, s, random); err != nil {
			return err
		}
	}
}

// findGroups makes the check's decks, and finds the groups that have cases on both sides of any holdout.
func (e *Environment) findGroups(c *checker) error {
	const mostSteps, fewestCases, mostCases = 100_000, 256, 2048
	e.evaluated, e.trainingRows = e.newDecks()
	if e.Group == "" {
		return nil
	}
	quickest, turns := c.quickest()
	cases := min(max(int(mostSteps/turns), fewestCases), mostCases)
	decks := lo.Compact([]*deck{e.evaluated, e.trainingRows})
	e.survey = survey{script: quickest, groups: []envs.Group{envs.Low, envs.Moderate, envs.High}}
	for _, d := range decks {
		d.byGroup = map[envs.Group][]envs.Case{}
		for random := rand.NewPCG(0, 1); len(d.of(envs.All)) < cases; {
			if err := d.sortMore(c.first, e.survey, random); err != nil {
				return err
			}
		}
	}
	return e.keepCommonGroups(decks, cases)
}

func (e *Environment) keepCommonGroups(decks []*deck, cases int) error {
	common, lacking := lo.FilterReject(e.survey.groups, func(group envs.Group, _ int) bool {
		return lo.EveryBy(decks, func(d *deck) bool { return d.Share(group) > 0 })
	})
	if len(common) == 0 {
		return fmt.Errorf("no risk group of %s has both training and held-out cases; leave `group` out", e.Name)
	}
	e.survey.groups = common
	for _, group := range lacking {
		nearest := e.survey.nearest(group)
		if group == envs.High || lo.SomeBy(decks, func(d *deck) bool { return d.Share(group) > 0 }) {
			e.spec.Warnings = append(e.spec.Warnings, fmt.Sprintf(
				"%s had no %v-risk case among %d to evaluate or to train on, so any that it has count as %v",
				e.Name, group, cases, nearest))
		}
		for _, d := range decks {
			for _, c := range d.byGroup[group] {
				c.State = int(nearest)
				d.byGroup[nearest] = append(d.byGroup[nearest], c)
			}
			delete(d.byGroup, group)
		}
	}
	return nil
}
