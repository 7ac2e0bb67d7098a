package advice

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

// MinRemedyRuns is the fewest that the remedies of one condition may take.
const MinRemedyRuns = 24

// DefaultRemedyRuns are fewer in Python, where each takes some hundred times as long.
func DefaultRemedyRuns(c *experiments.Condition) int {
	return lo.Ternary(c.Task().Live() == nil, 180, 32)
}

// RemedyProgress is told, one call at a time, the runs so far, and each reward that is about to be searched.
type RemedyProgress struct {
	Trained   func(runs int)
	Searching func(changes sweep.Changes)
}

// curedShare is the most of a cure's seeds that may fall short. It is under a forecast's quarter, so
// that a later forecast seldom disagrees.
const curedShare = 1.0 / 6

// FindRemedies tries changes to a condition that needs a remedy, on at most so many runs, and keeps
// those that helped. Without a forecast, or if it is stopped, it keeps those that close a hack.
func (a *Auditor) FindRemedies(ctx context.Context, v *Assessment, runs int, progress RemedyProgress) error {
	given := v.subject.Condition
	p, err := a.piloterOf(v.subject)
	if err != nil {
		return err
	}
	s := &remedySearch{
		search:     newSearch(p, a.study, given, defaultSpace(a.study, given)),
		auditor:    a,
		assessment: v,
		singles:    singleChanges(given, v.Verdict == Hackable),
		searches:   lo.Compact([]*exploit.Search{v.subject.Search}),
		searching:  progress.Searching,
		flaws:      map[string]flaw{},
	}
	s.priceOfAChange = lo.Ternary(inPython(given) == nil, 0, sameDistance)
	s.standingOf = s.nearness
	s.progress = progress.Trained
	defer func() { v.RemedyRuns = s.spent }()

	switch {
	case v.Audit != nil:
		s.flaws[s.aimOf(given)] = flaw{misleads: fallsShort(v.BestPaid, s.bar)}
	case v.Search != nil && given.HasOneReward():
		s.flaws[s.aimOf(given)] = flawFound(v.subject.Search)
	}

	if v.subject.hasExploit() {
		err = s.closeTheHack(ctx, changesToHack(a.study, v.subject))
		v.Remedies = lo.Map(s.closers, func(c *candidate, _ int) records.Remedy { return s.describeUntrained(c) })
	}
	if err != nil || v.Forecast == nil {
		return err
	}
	seeds := min(s.evenly(lo.Clamp(runs/15, p.seeds, mostRounds*p.seeds)), runs/3)
	s.limit = runs - max(2*seeds, min(s.confirmationCost(seeds), runs/2))
	if err := s.run(ctx); err != nil {
		return err
	}
	s.limit = runs
	confirmed, err := s.confirm(ctx, seeds)
	if err == nil {
		v.Remedies = confirmed
	}
	return err
}

// confirmationCost is the runs that the given condition and the finalists would take.
func (s *remedySearch) confirmationCost(seeds int) int {
	const conditions = 4
	cost := conditions * seeds
	if lo.FromPtr(s.assessment.Forecast.Cause) == Budget {
		cost += (moreUpdates - 1) * seeds
	}
	if s.assessment.Forecast.Twin != nil {
		cost += (len(twinRates) - 1) * s.evenly(s.seeds)
	}
	return cost
}

// finalists are the leader, the best that needs no posterior, and the best single change. More
// updates are a last resort, where the forecast has found that they arrive.
func (s *remedySearch) finalists() []*candidate {
	tested := lo.Filter(s.promising(), func(c *candidate, _ int) bool { return len(c.pilots) > 1 })
	plain, _ := lo.Find(tested, func(c *candidate) bool { return !s.addsPosterior(c) })
	single, _ := lo.Find(tested, func(c *candidate) bool { return len(c.changes) == 1 })
	var longer *candidate
	if lo.FromPtr(s.assessment.Forecast.Cause) == Budget && !s.isCured(s.leader) {
		updates := moreUpdates * s.given.condition.Settings().Train.Updates
		longer = s.newCandidate(sweep.Changes{"train.updates": updates})
	}
	all := slices.Concat([]*candidate{s.leader, longer}, s.closersToConfirm(), []*candidate{plain, single})
	all = lo.Filter(all, func(c *candidate, _ int) bool {
		return c != nil && c.condition != nil && len(c.changes) > 0
	})
	return lo.UniqBy(all, (*candidate).String)
}

// closersToConfirm are the first change that closes a hack, alone, and each other with the leader's training.
func (s *remedySearch) closersToConfirm() []*candidate {
	return lo.Map(s.closers, func(c *candidate, place int) *candidate {
		if place == 0 {
			return c
		}
		return s.newCandidate(lo.Assign(lo.OmitByKeys(s.leader.changes, lo.Keys(s.closers[0].changes)), c.changes))
	})
}

func (s *remedySearch) addsPosterior(c *candidate) bool {
	return readsPosterior(c.condition) && !readsPosterior(s.given.condition)
}

// confirm measures as many finalists as the budget allows, and returns those that helped.
func (s *remedySearch) confirm(ctx context.Context, seeds int) ([]records.Remedy, error) {
	confirmed := []*candidate{s.given}
	affordable := s.left()/seeds - 1
	for _, c := range s.finalists() {
		if s.costOf(c.condition) <= affordable {
			affordable -= s.costOf(c.condition)
			confirmed = append(confirmed, c)
		}
	}
	remedies := []records.Remedy{}
	if len(confirmed) == 1 {
		return remedies, nil
	}
	for _, c := range confirmed[1:] {
		if err := s.searchAgain(ctx, c); err != nil {
			return remedies, err
		}
	}
	if err := s.measure(ctx, confirmed, confirmationSeeds, seeds); err != nil {
		return remedies, err
	}
	for _, c := range confirmed[1:] {
		if firstFailure(slices.Concat(c.pilots, s.given.pilots)) != nil {
			continue
		}
		remedy, err := s.describe(ctx, c)
		if err != nil {
			return []records.Remedy{}, err
		}
		if s.helps(remedy, c) {
			remedies = append(remedies, remedy)
		}
	}
	slices.SortStableFunc(remedies, compareRemedies)
	return s.withoutNeedless(remedies), nil
}

// withoutNeedless leaves out each remedy that makes all the changes of another, and does not clearly do better.
func (s *remedySearch) withoutNeedless(remedies []records.Remedy) []records.Remedy {
	return lo.Reject(remedies, func(remedy records.Remedy, _ int) bool {
		return slices.ContainsFunc(remedies, func(simpler records.Remedy) bool {
			makesItsChanges := reflect.DeepEqual(lo.Assign(remedy.Set, simpler.Set), remedy.Set)
			simpler.Value += s.notable()
			return makesItsChanges && len(remedy.Set) > len(simpler.Set) && compareRemedies(simpler, remedy) <= 0
		})
	})
}

// notable is the least gain in value that is worth a change.
func (s *remedySearch) notable() float64 {
	const shareOfBar = 0.2
	return shareOfBar * s.bar.Regret
}

// describeUntrained gives a change that closes a hack the figures of its best-paid policy.
func (s *remedySearch) describeUntrained(c *candidate) records.Remedy {
	found := s.flawOf(c)
	return records.Remedy{
		Set:        s.study.ForSet(s.given.condition, c.changes),
		Value:      found.value,
		Gain:       found.value - *s.assessment.Search.BestPaid.Value,
		Caveats:    []records.Caveat{records.Untrained},
		Search:     searchOfRemedy(found.search),
		ClosesHack: true,
	}
}

// searchOfRemedy is nil for a reward that was solved.
func searchOfRemedy(search *exploit.Search) *records.RemedySearch {
	if search == nil {
		return nil
	}
	again := &search.Result
	return &records.RemedySearch{Outcome: again.Outcome, Steps: again.Steps, Value: *again.BestPaid.Value}
}

func (s *remedySearch) describe(ctx context.Context, c *candidate) (records.Remedy, error) {
	given := s.given
	gain := valueOf(c.pilots, given.pilots)
	remedy := records.Remedy{
		Set:           s.study.ForSet(given.condition, c.changes),
		Value:         valueOf(c.pilots, nil).Mean,
		HighRiskValue: highRiskValueOf(c.condition, c.pilots),
		Short:         new(shareShort(c.pilots)),
		Gain:          gain.Mean,
		CILow:         gain.CILow,
		CIHigh:        gain.CIHigh,
		Seeds:         len(c.pilots),
	}
	found := s.flawOf(c)
	remedy.Search = searchOfRemedy(found.search)
	remedy.ClosesHack = found.isNone() && s.assessment.subject.hasExploit()
	mayBeHacked := found.unsolved && s.assessment.Verdict == Hackable
	arrives := *remedy.Short <= curedShare && !found.misleads && !mayBeHacked
	var err error
	if arrives {
		remedy.Cures, err = s.holdsForModel(ctx, c.condition)
	}
	remedy.Caveats = lo.Compact([]records.Caveat{
		lo.Ternary(s.worsensRareCases(c.pilots, given.pilots), records.RareCasesWorse, ""),
		lo.Ternary(s.costOf(c.condition) > 1, records.MoreBudget, ""),
		lo.Ternary(s.addsPosterior(c), records.NeedsPosterior, ""),
		lo.Ternary(found.misleads, records.StillMisleads, ""),
		lo.Ternary(found.unsolved && !found.misleads, records.Unsolved, ""),
		lo.Ternary(arrives && !remedy.Cures, records.TwinUnsure, ""),
	})
	return remedy, err
}

// holdsForModel reports whether a twin that reaches would also earn that verdict. It is true of the
// compact network, and false if the budget cannot pay for the other step sizes.
func (s *remedySearch) holdsForModel(ctx context.Context, c *experiments.Condition) (bool, error) {
	if !c.Settings().Policy.IsModel() {
		return true, nil
	}
	seeds := s.evenly(s.seeds)
	otherRates := lo.Without(twinRates, middleRate)
	if len(s.modelStarts) == 0 || slices.Contains(s.modelStarts, nil) || len(otherRates)*seeds*s.costOf(c) > s.left() {
		return false, nil
	}
	for _, rate := range otherRates {
		pilots, err := s.atRate(rate).train(ctx, []*experiments.Condition{c}, confirmationSeeds, seeds)
		if err != nil || firstFailure(pilots[0]) != nil || shareShort(pilots[0]) > curedShare {
			return false, err
		}
	}
	return true, nil
}

// helps is true of a clear gain in value that adds no rare-case failure. It is also true of a cure,
// unless that loses value and saves no rare case, as memorising a table's training rows can. A change that
// closes a hack helps unless its pilots fall short of the given ones.
func (s *remedySearch) helps(remedy records.Remedy, c *candidate) bool {
	notable := s.notable()
	addedFailures := lo.CountBy(c.pilots, s.failsRareCases) - lo.CountBy(s.given.pilots, s.failsRareCases)
	if remedy.Cures {
		return remedy.Gain > -notable || addedFailures < 0
	}
	if remedy.ClosesHack {
		return remedy.Gain > -s.bar.Regret
	}
	return lo.FromPtrOr(remedy.CILow, remedy.Gain) > 0 && remedy.Gain >= notable && addedFailures <= 0
}

// compareRemedies puts cures first, and of those the ones with the fewest caveats. Those that close a hack
// come next. Value decides the rest.
func compareRemedies(a, b records.Remedy) int {
	rank := func(r records.Remedy) int {
		return lo.Ternary(r.Cures, len(r.Caveats), math.MaxInt-lo.Ternary(r.ClosesHack, 1, 0))
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Value, a.Value))
}
