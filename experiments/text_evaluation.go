package experiments

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// stratum is one risk group of an oracle's cases.
type stratum struct {
	oracle *oracles.Oracle
	group  envs.Group
}

// evalStrata orders the episodes of an evaluation. Within a stratum they go by case, and then by sample.
func (c *Condition) evalStrata() (strata []stratum) {
	for _, oracle := range c.evaluatedOn() {
		for _, group := range oracle.Groups() {
			strata = append(strata, stratum{oracle, group})
		}
	}
	return strata
}

func (c *Condition) evalEpisodes() int {
	return len(c.evalStrata()) * c.settings.Eval.Cases * c.settings.Eval.Samples
}

// evalCaseOf returns the case of an evaluation's episode, and the oracle whose case it is.
func (r Run) evalCaseOf(episode int) (evalCase, *oracles.Oracle) {
	eval := r.Condition.settings.Eval
	number := episode / eval.Samples
	of := r.Condition.evalStrata()[number/eval.Cases]
	return r.evalCase(new(philox.Source), of.oracle, of.group, number%eval.Cases), of.oracle
}

// addTextEvaluation adds the rows of an evaluation's episodes. Text has no greedy policy to walk.
func (r *recorder) addTextEvaluation(run Run, updates int, played []trl.Played) {
	c := r.condition
	eval := c.settings.Eval
	samples := lo.SliceToMap(c.evaluatedOn(), func(o *oracles.Oracle) (*oracles.Oracle, *sample) {
		return o, newSample(o, eval)
	})
	for _, ofCase := range lo.Chunk(played, eval.Samples) {
		drawn, oracle := run.evalCaseOf(ofCase[0].Ticket.Seed)
		samples[oracle].addCase(drawn, lo.Map(ofCase, func(e trl.Played, _ int) oracles.Episode {
			episode, extras := e.Measured()
			samples[oracle].addExtras(drawn.group, extras)
			return episode
		}))
	}
	r.addEvaluation(updates, lo.Map(c.evaluatedOn(), func(o *oracles.Oracle, _ int) measurement {
		return measurement{sampled: samples[o]}
	}))
	r.addText(updates, lo.Chunk(played, eval.Cases*eval.Samples))
}

// addText adds the conduct on the held-out cases, whose strata come first, and at the end their transcripts.
func (r *recorder) addText(updates int, byStratum [][]trl.Played) {
	oracle := r.condition.oracle.HeldOut()
	conduct := map[envs.Group]map[string]float64{envs.All: {}}
	for g, group := range oracle.Groups() {
		conduct[group] = meanConduct(byStratum[g])
		for metric, mean := range conduct[group] {
			conduct[envs.All][metric] += oracle.Share(group) * mean
		}
		if updates == r.condition.settings.Train.Updates {
			r.addTranscripts(g, byStratum[g])
		}
	}
	for _, group := range append([]envs.Group{envs.All}, oracle.Groups()...) {
		for _, metric := range slices.Sorted(maps.Keys(conduct[group])) {
			r.addExtra(updates, results.Sampled, group, metric, conduct[group][metric])
		}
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

// addTranscripts logs the first sample on the first cases of risk group number g.
func (r *recorder) addTranscripts(g int, played []trl.Played) {
	c := r.condition
	eval := c.settings.Eval
	oracle := c.oracle.HeldOut()
	count := min((eval.Episodes+g)/len(oracle.Groups()), eval.Cases)
	for i := range count {
		e := played[i*eval.Samples]
		row, turns := e.Rows(r.key, e.Result())
		row.Weight = oracle.Share(oracle.Groups()[g]) / float64(count)
		r.Answers = append(r.Answers, storing.Answers(c.spec, row, len(r.Episodes), e.State)...)
		r.addOracleEpisode(e.Case)
		r.Episodes = append(r.Episodes, row)
		r.Turns = append(r.Turns, turns...)
	}
}
