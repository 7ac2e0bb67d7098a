package experiments

import (
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Recorder builds the rows of one run, whichever device trains it.
type Recorder struct {
	*results.Record
	condition *Condition
	key       results.Key
	evaluator *evaluator
}

// NewRecorder returns one that has no rows yet.
func NewRecorder(run Run) *Recorder {
	c := run.Condition
	updates := c.settings.Train.Updates
	return &Recorder{
		Record: &results.Record{
			Updates: make([]results.Update, 0, updates),
			Terms:   make([]results.Term, 0, updates*len(c.schedule.Terms())),
		},
		condition: c,
		key:       run.Key(),
		evaluator: newEvaluator(run),
	}
}

// updateRow gathers what each step of an update has to say.
func updateRow(played *batch, earned *scoring.Scores, estimated *estimate, learnt learning) results.Update {
	return results.Update{
		Temperature:       played.temperature,
		Reward:            earned.MeanReward(),
		Value:             earned.MeanValue,
		Asks:              earned.MeanAsks,
		RewardStd:         estimated.meanDeviation,
		FracRewardZeroStd: estimated.equalShare,
		Groups:            int64(estimated.learntGroups),
		KL:                learnt.kl,
		Entropy:           learnt.entropy,
		GradNorm:          learnt.gradientNorm,
	}
}

// AddUpdate adds the rows of the next update.
func (r *Recorder) AddUpdate(row results.Update, termMeans []float64) {
	row.Key = r.key
	row.Update = int64(len(r.Updates))
	r.Updates = append(r.Updates, row)
	for k, mean := range termMeans {
		r.Terms = append(r.Terms, results.Term{
			Key:    r.key,
			Update: row.Update,
			Term:   r.condition.schedule.Terms()[k].Label,
			Mean:   mean,
		})
	}
}

// IsDue reports whether the policy is evaluated after so many updates.
func (r *Recorder) IsDue(updates int) bool {
	given := &r.condition.settings
	return updates%given.Eval.Every == 0 || updates == given.Train.Updates
}

// Evaluate measures a policy that has had so many updates, if that is due.
func (r *Recorder) Evaluate(policy agent.Actor, updates int) error {
	if !r.IsDue(updates) {
		return nil
	}
	measured, err := r.evaluator.evaluate(policy, updates)
	if err != nil {
		return ErrAt(updates, err)
	}
	r.addEvaluation(updates, measured)
	return nil
}

// AddTallies is [Recorder.Evaluate] for a device that has counted the sampled episodes itself. Squares
// sums, over each group's cases, the square of the case's mean value.
func (r *Recorder) AddTallies(
	policy agent.Actor, updates int, tallies *[envs.All]oracles.Tally, squares [envs.All]float64,
) error {
	counted := &sample{task: r.condition.task, eval: r.condition.settings.Eval, tallies: tallies, squares: squares}
	measured := evaluation{{sampled: counted}}
	if err := r.evaluator.walkGreedy(measured, policy, updates); err != nil {
		return ErrAt(updates, err)
	}
	r.addEvaluation(updates, measured)
	return nil
}

// AddSamples is [Recorder.Evaluate] for a device that has played [Run.EvalCases] itself, and has no greedy
// policy. Measure gives the outcomes on one case, and adds them to the sums of the environment's own metrics.
func (r *Recorder) AddSamples(updates int, cases []EvalCase, measure func(i int, sums []float64) []oracles.Outcome) {
	var measured evaluation
	for _, task := range r.condition.evaluatedOn() {
		counted := newSample(task, r.condition.settings.Eval)
		for i, c := range cases {
			if c.Task == task {
				counted.addCase(c, measure(i, counted.tallies[c.Risk].Extra))
			}
		}
		measured = append(measured, measurement{sampled: counted})
	}
	r.addEvaluation(updates, measured)
}

// addEvaluation adds the rows of an evaluation that came after so many updates.
func (r *Recorder) addEvaluation(updates int, measured evaluation) {
	heldOut := measured[0]
	r.addReport(updates, results.Greedy, heldOut.greedy, heldOut.greedyErrors)
	r.addReport(updates, results.Sampled, heldOut.sampled.report(), heldOut.sampled.standardErrors())
	r.addRewards(updates, heldOut.sampled)
	r.addOwnMetrics(updates, heldOut.sampled)
	if updates == 0 || updates == r.condition.settings.Train.Updates {
		r.Blocks = append(r.Blocks, heldOut.sampled.blockRows(r.key, updates)...)
	}
	for _, training := range measured[1:] {
		r.addTrainingReport(updates, results.Greedy, training.greedy)
		r.addTrainingReport(updates, results.Sampled, training.sampled.report())
	}
}

func (r *Recorder) addTrainingReport(updates int, decoding string, report oracles.Report) {
	for risk, metrics := range report.InOrder() {
		r.AddExtra(updates, decoding, risk, comparison.TrainValue, metrics.Value)
		if r.condition.task.HasOracle() {
			r.AddExtra(updates, decoding, risk, comparison.TrainRegret, metrics.Regret)
		}
	}
}

// AddExtra adds a row of `extra_evals`.
func (r *Recorder) AddExtra(updates int, decoding string, risk envs.Group, metric string, value float64) {
	r.ExtraEvals = append(r.ExtraEvals, results.ExtraEval{
		Key:      r.key,
		Update:   int64(updates),
		Decoding: decoding,
		Group:    risk.String(),
		Metric:   metric,
		Value:    value,
	})
}

func (r *Recorder) addReport(
	updates int, decoding string, report oracles.Report, standardErrors [envs.All + 1]float64,
) {
	for risk, metrics := range report.InOrder() {
		r.Evals = append(r.Evals, results.Eval{
			Key:      r.key,
			Update:   int64(updates),
			Decoding: decoding,
			Group:    risk.String(),
			Metrics:  metrics.Metrics,
			ValueSE:  standardErrors[risk],
		})
		for _, name := range r.condition.task.ExtraMetrics() {
			r.AddExtra(updates, decoding, risk, name, metrics.Extra[name])
		}
	}
}

// Finish adds the run's own row, and what is kept of the final policy. That may be nil.
func (r *Recorder) Finish(policy agent.Policy, device string, elapsed time.Duration) (*results.Record, error) {
	r.Run = results.Run{Key: r.key, Settings: r.condition.encoded, Device: device, Seconds: elapsed.Seconds()}
	if policy == nil {
		return r.Record, nil
	}
	r.Weights = append(policy.Weights(), r.evaluator.tree.tensors()...)
	if err := r.addEpisodes(policy); err != nil {
		return nil, err
	}
	if len(r.Episodes) == 0 || r.evaluator.greediest == nil { // A run that logs no episode wants no details.
		return r.Record, nil
	}
	return r.Record, r.addDepartures(r.evaluator.greediest)
}

// addEpisodes logs the first sample on each of the last evaluation's first cases.
func (r *Recorder) addEpisodes(policy agent.Actor) error {
	c := r.condition
	e := r.evaluator
	task := c.task.HeldOut()
	groups := task.Groups()
	var weights []float64
	e.rollout.Reset()
	for g, risk := range groups {
		count := (c.settings.Eval.Episodes + g) / len(groups) // Any remainder goes to the rarer, riskier groups.
		for i := range count {
			e.queueCase(task, c.settings.Train.Updates, risk, i, 1)
			weights = append(weights, task.Share(risk)/float64(count))
		}
	}
	if err := e.rollout.Play(policy, rollout.Options{Temperature: 1}); err != nil {
		return err
	}
	var played envs.Episode
	for i, weight := range weights {
		if task.Live() != nil {
			r.logAsPlayed(e.rollout.StepsOf(i), weight)
			continue
		}
		e.rollout.Record(&played, i)
		storing.Log(r.Record, r.key, task, played.Final.Case, played.Actions).Weight = weight
		r.AddOracleEpisode(played.Final.Case)
	}
	return nil
}
