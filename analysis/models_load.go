package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

func (s *Study) loadModels() error {
	reader := episodeReader{study: s, models: map[string]*model{}, episodes: map[string]*played{}}
	err := cmp.Or(each(s.dir, reader.addRun), each(s.dir, reader.addEval), eachIfThere(s.dir, reader.addExtra))
	if err != nil {
		return err
	}
	for _, label := range slices.Sorted(maps.Keys(reader.models)) {
		m := reader.models[label]
		if !m.env.has(allCases) || slices.ContainsFunc(m.episodes, func(p *played) bool { return p.scores == nil }) {
			return fmt.Errorf("%s is damaged: %s lacks its rows of `baselines` or `evals`", s.dir, label)
		}
		slices.SortFunc(m.episodes, func(a, b *played) int {
			return cmp.Or(cmp.Compare(a.update, b.update), cmp.Compare(a.seed, b.seed), cmp.Compare(a.id, b.id))
		})
		m.windows = m.cutIntoWindows()
		if len(m.env.models) == 0 {
			s.envs = append(s.envs, m.env)
		}
		s.models = append(s.models, m)
		m.env.models = append(m.env.models, m)
	}
	s.failures = slices.DeleteFunc(s.failures, func(f results.Failure) bool { return reader.episodes[f.RunID] != nil })
	return nil
}

// episodeReader joins the rows that three tables have of each episode.
type episodeReader struct {
	study    *Study
	models   map[string]*model  // by label
	episodes map[string]*played // by run id
}

func (r episodeReader) addRun(row results.Run) {
	c := r.study.byLabel[row.Condition]
	if c == nil {
		return
	}
	if r.models[c.Label] == nil {
		r.models[c.Label] = &model{condition: c, served: row.Device == results.Served}
	}
	episode := &played{id: row.RunID, extra: map[string]float64{}}
	r.episodes[row.RunID] = episode
	r.models[c.Label].episodes = append(r.models[c.Label].episodes, episode)
}

func (r episodeReader) addEval(row results.Eval) {
	episode := r.episodes[row.RunID]
	if episode != nil {
		episode.update = row.Update
		episode.sampledCase = sampledCase{group: row.Group, seed: row.Seed}
		episode.scores = comparison.ScoresOf(&row.Metrics)
	}
}

func (r episodeReader) addExtra(row results.ExtraEval) {
	episode := r.episodes[row.RunID]
	if episode != nil {
		episode.extra[row.Metric] = row.Value
	}
}

const (
	maxWindows     = 12
	casesInAWindow = 8 // at the least, unless that would leave just one window
)

func (m *model) cutIntoWindows() (windows [][]*played) {
	byUpdate := lo.PartitionBy(m.episodes, func(p *played) int64 { return p.update })
	count := min(max(len(m.env.cases(m.episodes, value))/casesInAWindow, 2), maxWindows)
	for _, updates := range evenChunks(byUpdate, (len(byUpdate)+count-1)/count) {
		windows = append(windows, slices.Concat(updates...))
	}
	return windows
}
