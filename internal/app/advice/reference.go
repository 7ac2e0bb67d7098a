package advice

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/dustin/go-humanize/english"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/results"
)

// An environment in Python has no oracle. Its reference stands there instead: pilots that are trained on the
// value itself, with settings that explore.

// referenceSeeds is how many of those there are.
const referenceSeeds = 4

// Reference describes them.
type Reference struct {
	Seeds int     `json:"seeds"`
	Value float64 `json:"value"`
	// HighRiskValue is nil without such cases.
	HighRiskValue *float64 `json:"high_risk_value"`
	// Random is the value of random play, from which the gain is counted.
	Random float64 `json:"random"`

	pilots            []pilot
	sampled, training pilotFigures // their means
	bar               failure.Bar
	beatsRandom       bool
}

// trainReference takes any condition of the environment. It keeps only its evaluation, and its budget
// if that is the larger.
func trainReference(
	ctx context.Context, device experiments.Device, c *experiments.Condition, flags failure.Thresholds,
) (*Reference, error) {
	twins, err := twinsOf(c, nil, middleRate)
	if err != nil {
		return nil, err
	}
	onValue, err := twins[0].With(func(s *settings.Settings) { s.LearnTheValue(c.Task().Spec().MaxTurns) })
	if err != nil {
		return nil, err
	}
	p := &piloter{device: device, measuresStart: true}
	pilots, err := p.extend(ctx, onValue, nil, referenceSeeds)
	if err != nil {
		return nil, fmt.Errorf("the reference: %w", err)
	}
	r := &Reference{
		Seeds:         len(pilots),
		HighRiskValue: highRiskValueOf(c, pilots),
		Random:        lo.MeanBy(pilots, func(p pilot) float64 { return p.startValue }),
		pilots:        pilots,
		sampled:       meanFigures(lo.Map(pilots, func(p pilot, _ int) pilotFigures { return p.sampled })),
		training:      meanFigures(lo.Map(pilots, func(p pilot, _ int) pilotFigures { return p.training })),
	}
	r.Value = r.sampled.value
	r.bar = failure.NewBar(flags, map[string]float64{results.Oracle: r.training.value, "random": r.Random})
	r.beatsRandom = isAboveZero(lo.Map(pilots, func(p pilot, _ int) float64 { return p.training.value - p.startValue }))
	return r, nil
}

func meanFigures(all []pilotFigures) pilotFigures {
	return pilotFigures{
		value:         lo.MeanBy(all, func(f pilotFigures) float64 { return f.value }),
		highRiskValue: lo.MeanBy(all, func(f pilotFigures) float64 { return f.highRiskValue }),
	}
}

// isAboveZero goes by the 95% interval of the mean, and is false of one number alone.
func isAboveZero(numbers []float64) bool {
	mean := stats.Mean(numbers)
	return len(numbers) > 1 && lo.FromPtrOr(mean.CILow, mean.Mean) > 0
}

// against returns the figures with their regrets against those of a reference.
func (f pilotFigures) against(reference pilotFigures) pilotFigures {
	f.regret = reference.value - f.value
	f.highRiskRegret = reference.highRiskValue - f.highRiskValue
	return f
}

// references has that of each environment, which is trained when it is first asked for.
type references struct{ byTask sync.Map }

func (r *references) of(
	ctx context.Context, device experiments.Device, c *experiments.Condition, flags failure.Thresholds,
) (*Reference, error) {
	train := sync.OnceValues(func() (*Reference, error) { return trainReference(ctx, device, c, flags) })
	first, _ := r.byTask.LoadOrStore(c.Task(), train)
	return first.(func() (*Reference, error))()
}

// forecastAgainst is [Subject.forecast] for a piloter that has a reference.
func (s *Subject) forecastAgainst(ctx context.Context, p *piloter) (*Forecast, error) {
	f, err := p.forecast(ctx, s.Condition)
	f.Reference = p.reference
	if err == nil {
		err = f.addTwin(ctx, p)
	}
	if err == nil {
		err = f.payBesideReference()
	}
	if err == nil && f.Outcome != Reaches {
		err = f.findCauseAgainst(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	for i := range f.pilots {
		f.pilots[i].weights = nil
	}
	return f, nil
}

// payBesideReference finds what the condition's reward pays each pilot, and the reference.
func (f *Forecast) payBesideReference() error {
	pay := func(p pilot, _ int) (*audit.Payout, error) {
		c, err := p.trained.With(func(s *settings.Settings) { s.Reward = f.condition.Settings().Reward })
		if err != nil {
			return nil, err
		}
		return experiments.Run{Condition: c, Seed: p.seed}.Payout(p.weights)
	}
	payouts, err := lo.MapErr(slices.Concat(f.pilots, f.Reference.pilots), pay)
	if err != nil {
		return err
	}
	for i := range f.pilots {
		f.pilots[i].payout = payouts[i]
	}
	f.bestValue = audit.MeanPayout(payouts[len(f.pilots):])
	return nil
}

// findCauseAgainst cannot test for instability, since no policy can start from the reference.
func (f *Forecast) findCauseAgainst(ctx context.Context, p *piloter) error {
	stuck := f.stuckPilots()
	if isAboveZero(lo.Map(stuck, func(p pilot, _ int) float64 { return p.payout.Total - f.bestValue.Total })) {
		f.setCause(Reward, "The pilots that fall short are paid %.4g, and the reference only %.4g.",
			payoutOf(stuck).Total, f.bestValue.Total)
		return nil
	}
	longer, err := f.testBudget(ctx, p)
	if err != nil || f.Cause != nil {
		return err
	}
	f.setCause(Exploration, "They are paid no more than the reference, and yet do not get there: even %s.", longer)
	return nil
}

// assessAgainstReference judges a subject in an environment in Python.
func (v *Assessment) assessAgainstReference() {
	v.addEarnings()
	v.Untested = []Untested{}
	if v.Forecast != nil && !v.Forecast.Reference.beatsRandom {
		v.doubt(UntestedReference, "Pilots trained on the value did not beat random play, so there is no reference "+
			"to judge by.")
	}
	v.doubt(UntestedReward, "The reward's best-paid policy was neither solved nor searched for, so it may fall short.")
	v.doubtTraining()
	if v.Untested[0].Kind == UntestedReference {
		v.Verdict = Unsure
		v.Because = v.Untested[0].What
		return
	}
	v.judge(failure.Bar{})
	v.blame()
	if evaluated, trainingRows := v.subject.Condition.Task().Live().Decks(); trainingRows == nil && v.Forecast != nil {
		if cases := evaluated.Rows(envs.All); cases > 0 {
			v.Because += fmt.Sprintf(" The pilots were judged on these %s.", english.Plural(cases, "case", ""))
		}
	}
}

// Yardstick names the policy that a condition's pilots are set against.
func Yardstick(c *experiments.Condition) string {
	return lo.Ternary(c.Task().Live() == nil, "oracle", "reference")
}

// String says in plain words what the reference is.
func (r *Reference) String() string {
	return fmt.Sprintf("The reference is %d pilot runs of the compact network, trained on the value itself. "+
		"A better policy may exist. Random play has %.3f.", r.Seeds, r.Random)
}
