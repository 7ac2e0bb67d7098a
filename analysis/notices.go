package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
)

// Notices say what a reader must know before trusting the figures: that runs are
// missing or failed, that there is one seed, that a claim came after its runs.
func (s *Study) Notices() []string {
	shared := slices.Concat(s.rowNotices(), s.leftOutNotice(), s.thresholdNotice())
	if s.byCase() {
		return append(shared, s.modelNotices()...)
	}
	var oneSeed, earlier []string
	for _, c := range s.conditions {
		if len(c.runs) == 1 {
			oneSeed = append(oneSeed, c.Label)
		}
		if c.Earlier {
			earlier = append(earlier, c.Label)
		}
	}
	return slices.Concat(
		shared,
		s.absenceNotice(),
		s.failureNotice(),
		s.variantNotices(),
		s.otherSeedsNotice(),
		s.twinNotices(),
		s.oracleNotices(),
		s.collapseNotices(),
		noticeAbout(oneSeed, "One seed gives no interval, and no verdict"),
		noticeAbout(s.postHoc(),
			"These claims were made when their runs were already stored, so read their tests as exploratory"),
		noticeAbout(earlier,
			"The folder also holds conditions of an earlier study (study.HASH.yaml), which are included"),
	)
}

// noticeAbout returns a notice that ends in some names, or none if there are no names.
func noticeAbout(names []string, text string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{text + ": " + some(names) + "."}
}

// fewSeedsNotice gives the page the warning that `run` prints beforehand, for the seeds that are stored.
func (s *Study) fewSeedsNotice() []string {
	seeds := lo.Max(lo.Map(s.conditions, func(c *condition, _ int) int { return len(c.runs) }))
	if seeds < 2 {
		return nil
	}
	return lo.Map(comparison.TooFewSeeds(s.manifest.Claims, seeds), func(warning string, _ int) string {
		return "With" + strings.TrimPrefix(warning, "with") + "."
	})
}

// isOnlyAudited is true of a folder in which an audit has stored its forecasts, and no run was tried.
func (s *Study) isOnlyAudited() bool {
	hasForecast := func(c *condition) bool { return c.forecast != nil }
	return len(s.conditions) == 0 && len(s.failures) == 0 && lo.SomeBy(lo.Values(s.byLabel), hasForecast)
}

// absenceNotice tells of the runs that the study asks for and the tables lack.
func (s *Study) absenceNotice() []string {
	if s.isOnlyAudited() {
		return nil
	}
	var short []string
	planned := 0
	absent := 0
	for _, listed := range s.manifest.Conditions {
		if listed.Earlier {
			continue
		}
		c := s.byLabel[listed.Label]
		lacks := lo.CountBy(s.manifest.Seeds, func(seed int64) bool { return c.withSeed(seed) == nil })
		planned += len(s.manifest.Seeds)
		absent += lacks
		if lacks > 0 {
			short = append(short, fmt.Sprintf("%s lacks %d", c.Label, lacks))
		}
	}
	if absent == 0 {
		return nil
	}
	return []string{fmt.Sprintf(
		"%d of %s are not in the tables (%d missing, %d failed): %s. Running the study again trains them.",
		absent, count(planned, "run"), absent-s.failed(), s.failed(), some(short))}
}

func (s *Study) failureNotice() []string {
	if len(s.failures) == 0 {
		return nil
	}
	first := s.failures[0]
	cause, _, _ := strings.Cut(first.Error, "\n")
	return []string{fmt.Sprintf(
		"Failed runs are left out of every figure, which may flatter their conditions. "+
			"The table `failures` has each cause; that of %s, seed %d is: %s",
		first.Condition, first.Seed, cause)}
}

func (s *Study) leftOutNotice() []string {
	if len(s.leftOut) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The folder was copied without %s/. Whatever rests on that is missing here.",
		strings.Join(s.leftOut, "/, "))}
}

// thresholdNotice tells of the flags' thresholds that were changed after runs were stored.
func (s *Study) thresholdNotice() []string {
	if s.manifest.FirstFlags == nil {
		return nil
	}
	// A struct of numbers always converts.
	before, _ := document.ToMap(s.manifest.FirstFlags)
	now, _ := document.ToMap(s.manifest.Flags)
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if before[key] != now[key] {
			changes = append(changes, fmt.Sprintf("flags.%s from %v to %v", key, before[key], now[key]))
		}
	}
	return noticeAbout(changes, "Thresholds were changed after the runs were stored")
}

// otherSeedsNotice tells of the runs that are pooled with those that the study last asked for.
func (s *Study) otherSeedsNotice() []string {
	asked := lo.Keyify(s.manifest.Seeds)
	others := 0
	for _, c := range s.conditions {
		if !c.Earlier {
			others += lo.CountBy(c.runs, func(r *run) bool { return !lo.HasKey(asked, r.seed) })
		}
	}
	if others == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The figures also pool %s of other seeds than those last asked for. "+
		"The folder's study.yaml lists them all.", count(others, "run"))}
}

func (s *Study) twinNotices() []string {
	var shown, hidden []string
	for _, pair := range s.twins {
		text := pair.second.Label + " repeats " + pair.first.Label
		if pair.second.hidden {
			hidden = append(hidden, text)
		} else {
			shown = append(shown, text)
		}
	}
	return slices.Concat(
		noticeAbout(shown, "Some conditions have the same settings, and are no independent evidence"),
		noticeAbout(hidden, "Some runs are shown once, though the stored tables have them under two labels"),
	)
}

// collapseNotices show the drop in asking where the flag `collapsed` cannot.
func (s *Study) collapseNotices() (notices []string) {
	for _, env := range s.envs {
		if env.canCollapse() || !env.hasOracle() {
			continue
		}
		ideal := env.oracle[allCases].Asks
		var dropped []string
		for _, c := range env.conditions {
			asked := c.estimate(asks, c.last()).Mean
			if asked < ideal/2 {
				dropped = append(dropped, fmt.Sprintf("%s asks %.2f", c.Label, asked))
			}
		}
		notices = append(notices, noticeAbout(dropped, fmt.Sprintf(
			"The flag `collapsed` does not apply in %s, whose oracle asks only %.2f questions. "+
				"Asking has still dropped to under half of that", env.name, ideal))...)
	}
	return notices
}

// failed counts the failures among the runs that the study asks for.
func (s *Study) failed() (failed int) {
	seeds := slices.Sorted(slices.Values(s.manifest.Seeds))
	for _, failure := range s.failures {
		_, planned := slices.BinarySearch(seeds, failure.Seed)
		if planned {
			failed++
		}
	}
	return failed
}

// postHoc names the claims that were made when their runs were already stored.
func (s *Study) postHoc() (names []string) {
	for _, claim := range s.manifest.Claims {
		if slices.ContainsFunc(claim.Pairs, func(pair records.Pair) bool { return pair.PostHoc }) {
			names = append(names, claim.Name)
		}
	}
	return names
}

func (s *Study) modelNotices() []string {
	var unweighted, unjudged, trained []string
	for _, m := range s.models {
		if len(m.env.strata(m.env.cases(m.episodes, value))) < m.env.riskGroups() {
			unweighted = append(unweighted, m.Label)
		}
		if slices.ContainsFunc(m.episodes, func(p *played) bool { return !lo.HasKey(p.extra, "reward") }) {
			unjudged = append(unjudged, m.Label)
		}
		if len(m.windows) > 1 {
			trained = append(trained, m.Label)
		}
	}
	notices := slices.Concat(
		noticeAbout(s.missingEpisodes(), "Episodes are missing, and the same `eval` command plays them"),
		noticeAbout(unweighted,
			"These have no case of some risk group, so their cases are taken as they came, unweighted"),
		noticeAbout(unjudged, "These have episodes that their judge could not score, which `reward` leaves out"),
		noticeAbout(trained, "The tables pool all of a served model's episodes, and its curves show how they changed"),
	)
	if len(s.failures) > 0 {
		notices = append(notices, fmt.Sprintf(
			"%s had a request that failed, or a reply that was cut off, filtered or refused. None is scored, "+
				"which may flatter a model whose long episodes fail. The table `failures` has each cause, such as: %s",
			count(len(s.failures), "episode"), s.failures[0].Error))
	}
	return notices
}

// missingEpisodes says how many episodes each unfinished evaluation lacks.
func (s *Study) missingEpisodes() (short []string) {
	stored := map[string]int{}
	for _, m := range s.models {
		stored[m.Label] = len(m.episodes)
	}
	for _, listed := range s.manifest.Conditions {
		lacks := listed.Episodes - stored[listed.Label]
		if lacks > 0 {
			short = append(short, fmt.Sprintf("%s lacks %d of %d", listed.Label, lacks, listed.Episodes))
		}
	}
	return short
}

func (s *Study) oracleNotices() []string {
	tooLarge := lo.Without(s.withoutOracle(), s.inPython()...)
	return noticeAbout(tooLarge, "These environments are too large to solve, and have no oracle. "+
		"Their regret, and the flags and rates that are measured against one, are n/a")
}

// withoutOracle names the environments that have none.
func (s *Study) withoutOracle() []string {
	return lo.FilterMap(s.envs, func(e *environment, _ int) (string, bool) { return e.name, !e.hasOracle() })
}

// inPython names the environments that are written in it.
func (s *Study) inPython() []string {
	return lo.FilterMap(s.envs, func(e *environment, _ int) (string, bool) { return e.name, e.inPython })
}

func (s *Study) isAllInPython() bool { return len(s.envs) > 0 && len(s.inPython()) == len(s.envs) }
