package experiments

import (
	"maps"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/llm/dialogue"
	"github.com/rewardlab/rewardlab/internal/llm/trl"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// The episodes of an evaluation are numbered by risk group, then by case, and then by sample.

func (c *Condition) evalEpisodes() int {
	return len(c.groups) * c.settings.Eval.Cases * c.settings.Eval.Samples
}

// evalCaseOf returns the risk group of an evaluation's episode, and which of its cases that plays.
func (c *Condition) evalCaseOf(episode int) (group envs.Group, i int) {
	eval := c.settings.Eval
	number := episode / eval.Samples
	return c.groups[number/eval.Cases], number % eval.Cases
}

// addTextEvaluation adds the rows of an evaluation's episodes. Text has no greedy policy to walk.
func (r *recorder) addTextEvaluation(updates int, played []trl.Played) {
	c := r.condition
	eval := c.settings.Eval
	counted := sample{tallies: c.oracle.NewTallies()}
	conduct := map[envs.Group]map[string]float64{envs.All: {}}
	for g, own := range lo.Chunk(played, eval.Cases*eval.Samples) {
		group := c.groups[g]
		for _, samples := range lo.Chunk(own, eval.Samples) {
			measured := lo.Map(samples, func(e trl.Played, _ int) oracles.Episode {
				episode, extras := e.Measured()
				floats.Add(counted.tallies[group].Extra, extras)
				return episode
			})
			counted.addCase(group, measured, c.oracle.Play(samples[0].Case), eval.Tolerance)
		}
		conduct[group] = meanConduct(own)
		for metric, mean := range conduct[group] {
			conduct[envs.All][metric] += c.oracle.Share(group) * mean
		}
		if updates == c.settings.Train.Updates {
			r.addTranscripts(g, own)
		}
	}
	r.addEvaluation(updates, evaluation{sampled: counted})
	for _, group := range append([]envs.Group{envs.All}, c.groups...) {
		r.addConduct(updates, group, conduct[group])
	}
}

// meanConduct says how often an episode has a turn, a legal one, each fault, and no ending.
func meanConduct(played []trl.Played) map[string]float64 {
	means := map[string]float64{}
	for _, e := range played {
		counts := e.Conduct()
		counts["legal"] = float64(lo.CountBy(e.Turns, dialogue.Turn.Legal))
		counts["cut_off"] = lo.Ternary(e.CutOff, 1.0, 0)
		for metric, count := range counts {
			means[metric] += count / float64(len(played))
		}
	}
	return means
}

func (r *recorder) addConduct(updates int, group envs.Group, means map[string]float64) {
	for _, metric := range slices.Sorted(maps.Keys(means)) {
		r.ExtraEvals = append(r.ExtraEvals, results.ExtraEval{
			Key:      r.key,
			Update:   int64(updates),
			Decoding: results.Sampled,
			Group:    group.String(),
			Metric:   metric,
			Value:    means[metric],
		})
	}
}

// addTranscripts logs the first sample on the first cases of risk group number g.
func (r *recorder) addTranscripts(g int, played []trl.Played) {
	c := r.condition
	eval := c.settings.Eval
	count := min((eval.Episodes+g)/len(c.groups), eval.Cases)
	for i := range count {
		e := played[i*eval.Samples]
		row, turns := e.Rows(r.key, e.Result())
		row.Weight = c.oracle.Share(c.groups[g]) / float64(count)
		r.Episodes = append(r.Episodes, row)
		r.Turns = append(r.Turns, turns...)
	}
}
