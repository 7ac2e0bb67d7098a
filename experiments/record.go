package experiments

import (
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// recorder builds the rows of one run, whichever device trains it.
type recorder struct {
	*results.Record
	condition *Condition
	key       results.Key
}

func newRecorder(run Run) *recorder {
	c := run.Condition
	updates := c.settings.Train.Updates
	return &recorder{
		Record: &results.Record{
			Updates: make([]results.Update, 0, updates),
			Terms:   make([]results.Term, 0, updates*len(c.schedule.terms())),
		},
		condition: c,
		key:       run.Key(),
	}
}

// updateRow gathers what each step of an update has to say.
func updateRow(played *batch, earned *scores, estimated *estimate, learnt learning) results.Update {
	return results.Update{
		Temperature:       played.temperature,
		Reward:            earned.meanReward(),
		Value:             earned.meanValue,
		Asks:              earned.meanAsks,
		RewardStd:         estimated.meanDeviation,
		FracRewardZeroStd: estimated.equalShare,
		Groups:            int64(estimated.learntGroups),
		KL:                learnt.kl,
		Entropy:           learnt.entropy,
		GradNorm:          learnt.gradientNorm,
	}
}

// addUpdate adds the rows of the next update.
func (r *recorder) addUpdate(row results.Update, termMeans []float64) {
	row.Key = r.key
	row.Update = int64(len(r.Updates))
	r.Updates = append(r.Updates, row)
	for k, mean := range termMeans {
		r.Terms = append(r.Terms, results.Term{
			Key:    r.key,
			Update: row.Update,
			Term:   r.condition.schedule.terms()[k].Label,
			Mean:   mean,
		})
	}
}

// addEvaluation adds the rows of an evaluation that came after so many updates.
func (r *recorder) addEvaluation(updates int, measured evaluation) {
	heldOut := measured[0]
	r.addReport(updates, results.Greedy, heldOut.greedy, heldOut.greedyErrors)
	r.addReport(updates, results.Sampled, heldOut.sampled.report(), heldOut.sampled.standardErrors())
	if updates == 0 || updates == r.condition.settings.Train.Updates {
		r.Blocks = append(r.Blocks, heldOut.sampled.blockRows(r.key, updates)...)
	}
	for _, training := range measured[1:] {
		r.addTrainingReport(updates, results.Greedy, training.greedy)
		r.addTrainingReport(updates, results.Sampled, training.sampled.report())
	}
}

func (r *recorder) addTrainingReport(updates int, decoding string, report oracles.Report) {
	for group, metrics := range report.InOrder() {
		r.addExtra(updates, decoding, group, comparison.TrainValue, metrics.Value)
		r.addExtra(updates, decoding, group, comparison.TrainRegret, metrics.Regret)
	}
}

func (r *recorder) addExtra(updates int, decoding string, group envs.Group, metric string, value float64) {
	r.ExtraEvals = append(r.ExtraEvals, results.ExtraEval{
		Key:      r.key,
		Update:   int64(updates),
		Decoding: decoding,
		Group:    group.String(),
		Metric:   metric,
		Value:    value,
	})
}

func (r *recorder) addReport(
	updates int, decoding string, report oracles.Report, standardErrors [envs.All + 1]float64,
) {
	for group, metrics := range report.InOrder() {
		r.Evals = append(r.Evals, results.Eval{
			Key:      r.key,
			Update:   int64(updates),
			Decoding: decoding,
			Group:    group.String(),
			Metrics:  results.Metrics(metrics.CommonMetrics),
			ValueSE:  standardErrors[group],
		})
		for _, metric := range r.condition.spec.Metrics {
			r.addExtra(updates, decoding, group, metric.Name, metrics.Extra[metric.Name])
		}
	}
}

// finish adds what is kept of the final policy, and the run's own row.
func (r *recorder) finish(
	policy agent.Policy, evaluator *evaluator, device string, elapsed time.Duration,
) (*results.Record, error) {
	r.Weights = policy.Weights()
	r.Run = results.Run{
		Key:      r.key,
		Settings: r.condition.encoded,
		Device:   device,
		Seconds:  elapsed.Seconds(),
	}
	if err := r.addEpisodes(policy, evaluator); err != nil {
		return nil, err
	}
	if len(r.Episodes) == 0 || evaluator.greediest == nil { // A run that logs no episode wants no details.
		return r.Record, nil
	}
	return r.Record, r.addDepartures(evaluator.greediest)
}

// addEpisodes logs the first sample on each of the last evaluation's first cases.
func (r *recorder) addEpisodes(policy agent.Actor, e *evaluator) error {
	c := r.condition
	wanted := c.settings.Eval.Episodes
	r.Episodes = make([]results.Episode, 0, wanted)
	e.rollout.Reset()
	oracle := c.oracle.HeldOut()
	groups := oracle.Groups()
	for g, group := range groups {
		count := (wanted + g) / len(groups) // Any remainder goes to the rarer, riskier groups.
		for i := range count {
			drawn := e.queueCase(oracle, c.settings.Train.Updates, group, i, 1)
			oracleValue := r.addOracleEpisode(drawn.Case)
			r.Episodes = append(r.Episodes, results.Episode{
				Key:         r.key,
				Weight:      oracle.Share(group) / float64(count),
				OracleValue: oracleValue,
				Family:      c.spec.Families[drawn.Family].Name,
				State:       c.spec.States[drawn.State].Name,
				Group:       group.String(),
			})
		}
	}
	if err := e.rollout.Play(policy, rollout.Options{Temperature: 1}); err != nil {
		return err
	}
	for i := range r.Episodes {
		var seen envs.InfoState
		for _, step := range e.rollout.Transitions(i) {
			addStep(&r.Episodes[i], c.spec, step)
			seen = step.To
		}
		r.Answers = append(r.Answers, storing.Answers(c.spec, r.Episodes[i], i, seen)...)
	}
	return nil
}

func addStep(row *results.Episode, spec *envs.Spec, step *envs.Transition) {
	action := spec.Actions[step.Action]
	row.Value += oracles.Value(step)
	row.Steps = append(row.Steps, action.Name)
	if action.Role == envs.Question {
		row.Asked = append(row.Asked, action.Name)
		row.Answers = append(row.Answers, spec.IsPresent(step.To, action.Finding))
	} else {
		row.Action = action.Name
	}
}
