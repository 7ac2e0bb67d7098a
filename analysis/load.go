package analysis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/internal/base/tables"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

// Load reads a results folder, which may still be filling. It refuses one with a
// damaged or foreign file.
func Load(dir string) (*Study, error) {
	if err := records.Check(dir, false); err != nil {
		return nil, err
	}
	manifest, err := records.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	s := &Study{dir: dir, manifest: manifest, byLabel: map[string]*condition{}, leftOut: records.LeftOut(dir)}
	s.diagnoses = sync.OnceValues(s.diagnose)
	envs := map[string]*environment{}
	definitions := records.EnvDefinitions(dir)
	for _, c := range manifest.Conditions {
		if envs[c.Env] == nil {
			envs[c.Env] = newEnvironment(c, manifest.Flags)
			envs[c.Env].definition = definitions[c.Env]
		}
		s.byLabel[c.Label] = &condition{Condition: c, env: envs[c.Env]}
	}
	s.noteClaimedMeasures()
	err = cmp.Or(
		each(dir, func(row results.Baseline) { envs[row.Env].addBaseline(row) }),
		each(dir, s.addAudit),
		s.addForecasts(),
		each(dir, func(row results.Failure) { s.failures = append(s.failures, row) }),
	)
	if err != nil {
		return nil, err
	}
	s.addStudyMetrics()
	if slices.Contains(s.leftOut, "extra_evals") {
		for _, env := range envs {
			env.metrics = comparison.Scores
		}
	}
	if s.byCase() {
		return s, s.loadModels()
	}
	// The table `runs` is read first. Rows of runs that are stored after that wait for the next load.
	runs := map[string]*run{}
	err = cmp.Or(
		each(dir, func(row results.Run) { s.addRun(row, runs) }),
		each(dir, func(row results.Eval) { runs[row.RunID].addEval(&row) }),
		eachIfThere(dir, func(row results.ExtraEval) { runs[row.RunID].addExtra(&row) }),
		eachIfThere(dir, func(row results.Block) { runs[row.RunID].addBlock(&row) }),
	)
	if err != nil {
		return nil, err
	}
	s.dropLackingMetrics()
	return s, cmp.Or(s.arrange(), s.loadVariants())
}

func (s *Study) noteClaimedMeasures() {
	for _, claim := range s.manifest.Claims {
		for _, pair := range claim.Pairs {
			if c := s.byLabel[pair.Treatment]; c != nil {
				c.env.claimed = lo.Union(c.env.claimed, []measure{{claim.Group, claim.Metric}})
			}
		}
	}
}

// each calls use with every row of one of a folder's tables.
func each[T results.Row](dir string, use func(T)) error {
	for row, err := range results.Read[T](dir) {
		if err != nil {
			return err
		}
		use(row)
	}
	return nil
}

// eachIfThere takes a table that the folder was copied without as empty.
func eachIfThere[T results.Row](dir string, use func(T)) error {
	err := each(dir, use)
	if errors.Is(err, tables.ErrLeftOut) {
		return nil
	}
	return err
}

func (s *Study) addRun(row results.Run, byID map[string]*run) {
	c := s.byLabel[row.Condition]
	if c != nil {
		byID[row.RunID] = &run{
			env:     c.env,
			id:      row.RunID,
			device:  row.Device,
			seed:    row.Seed,
			seconds: row.Seconds,
		}
		c.runs = append(c.runs, byID[row.RunID])
	}
}

func (r *run) find(update int64) (int, bool) {
	return slices.BinarySearchFunc(r.evals, update, func(e evaluation, update int64) int {
		return cmp.Compare(e.update, update)
	})
}

// addEval leaves the environment's own metrics NaN, for addExtra to fill in.
func (r *run) addEval(row *results.Eval) {
	group := slices.Index(groups[:], row.Group)
	if r == nil || group < 0 {
		return
	}
	i, found := r.find(row.Update)
	if !found {
		r.evals = slices.Insert(r.evals, i, evaluation{update: row.Update})
	}
	if row.Decoding != results.Sampled {
		if !r.env.isOnHeldOutRows() {
			r.evals[i].greedy.add(row.Group, row.Regret)
		}
		return
	}
	extras := slices.Repeat([]float64{math.NaN()}, len(r.env.extras()))
	r.evals[i].scores[group] = append(comparison.ScoresOf(&row.Metrics), extras...)
	if row.Group == allCases && i == len(r.evals)-1 {
		r.askShares = row.AskShares
	}
}

func (g *greedyRegrets) add(group string, regret float64) {
	switch group {
	case allCases:
		g.known = true
		g.regret = regret
	case highRisk:
		g.highRiskRegret = regret
	}
}

func (r *run) addExtra(row *results.ExtraEval) {
	if r == nil {
		return
	}
	group := slices.Index(groups[:], row.Group)
	metric := slices.Index(r.env.metrics, row.Metric)
	i, found := r.find(row.Update)
	switch {
	case !found || group < 0 || metric < len(comparison.Scores):
	case row.Decoding == results.Sampled && r.evals[i].scores[group] != nil:
		r.evals[i].scores[group][metric] = row.Value
	case row.Decoding == results.Greedy && row.Metric == comparison.TrainRegret:
		r.evals[i].greedy.add(row.Group, row.Value)
	}
}

func (s *Study) addAudit(row results.Audit) {
	c := s.byLabel[row.Condition]
	if c != nil {
		c.audit = &row
	}
}

// arrange puts environments, conditions, runs and failures in an order that does not
// depend on how they were stored.
func (s *Study) arrange() error {
	bySettings := map[[2]string]*condition{}
	for _, listed := range s.manifest.Conditions {
		c := s.byLabel[listed.Label]
		if len(c.runs) == 0 {
			continue
		}
		slices.SortFunc(c.runs, func(a, b *run) int { return cmp.Compare(a.seed, b.seed) })
		if err := c.check(); err != nil {
			return fmt.Errorf("%s is damaged: %s: %w", s.dir, c.Label, err)
		}
		if s.noteTwin(c, bySettings) {
			continue
		}
		if len(c.env.conditions) == 0 {
			s.envs = append(s.envs, c.env)
		}
		s.conditions = append(s.conditions, c)
		c.env.conditions = append(c.env.conditions, c)
	}
	s.failures = slices.DeleteFunc(s.failures, func(f results.Failure) bool {
		c := s.byLabel[f.Condition]
		return c == nil || c.Earlier || c.withSeed(f.Seed) != nil
	})
	slices.SortFunc(s.failures, func(a, b results.Failure) int {
		return cmp.Or(cmp.Compare(a.Condition, b.Condition), cmp.Compare(a.Seed, b.Seed))
	})
	return nil
}

// noteTwin records whether a condition repeats one before it, and reports whether it is
// then to be hidden.
func (s *Study) noteTwin(c *condition, bySettings map[[2]string]*condition) (hidden bool) {
	key := [2]string{c.Env, c.Settings}
	first := bySettings[key]
	if first == nil || !first.SameExperiment(c.Condition) {
		bySettings[key] = c
		return false
	}
	addsNoSeed := lo.EveryBy(c.runs, func(r *run) bool { return first.withSeed(r.seed) != nil })
	c.hidden = c.Earlier && addsNoSeed
	s.twins = append(s.twins, twins{first: first, second: c})
	return c.hidden
}

// check makes sure of what the rest of the package takes for granted.
func (c *condition) check() error {
	if _, known := c.env.oracle[allCases]; !known {
		return fmt.Errorf("`baselines` has no oracle for %s; running the study again restores it", c.Env)
	}
	if !json.Valid([]byte(c.Settings)) {
		return errors.New("its settings are not JSON")
	}
	matches := func(e, first evaluation) bool { return e.update == first.update && c.env.isComplete(e) }
	for _, r := range c.runs {
		if len(r.evals) == 0 || !slices.EqualFunc(r.evals, c.runs[0].evals, matches) {
			return fmt.Errorf("`evals` lacks rows of seed %d, or `extra_evals` does", r.seed)
		}
	}
	return nil
}

// isComplete reports whether an evaluation has every metric of every group.
func (e *environment) isComplete(eval evaluation) bool {
	for g, group := range groups {
		if !e.has(group) {
			continue
		}
		if eval.scores[g] == nil {
			return false
		}
		for i, score := range eval.scores[g] {
			if math.IsNaN(score) && !e.lacksOracleFor(measure{group, e.metrics[i]}) {
				return false
			}
		}
	}
	return true
}
