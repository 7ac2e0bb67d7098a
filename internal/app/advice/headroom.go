package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
)

// rounding is the largest difference between two exact values that counts as none.
const rounding = 1e-12

// Headroom says how much the oracle gains over the best of an environment's baselines.
type Headroom struct {
	// Families hold the gain in each family, by its name.
	Families map[string]FamilyHeadroom `json:"families"`
	// Total is the gain in value over all cases.
	Total float64 `json:"headroom"`
	// Policies hold the exact metrics of the oracle and of each baseline, by name.
	Policies map[string]oracles.Report `json:"policies"`
	// HeldOut holds them on a table's held-out rows, where all else is on its training rows.
	HeldOut map[string]oracles.Report `json:"held_out,omitempty"`
	// Intervals hold those of the held-out values, by policy and risk group.
	Intervals map[string]map[envs.Group]Interval `json:"held_out_intervals,omitempty"`
	// HeldOutTotal is Total on those rows, against the same baseline.
	HeldOutTotal *Interval `json:"held_out_headroom,omitempty"`
	// Best names the baseline of highest value. It is "oracle" if there is no other.
	Best string `json:"-"`

	spec    *envs.Spec
	isTable bool
}

// Interval is a value on some held-out rows, with its 95% interval.
type Interval = holdout.Value

// FamilyHeadroom compares the oracle with the best baseline in one family.
type FamilyHeadroom struct {
	Share    float64 `json:"share"`
	Oracle   float64 `json:"oracle"`
	Baseline float64 `json:"best_baseline"`
	Headroom float64 `json:"headroom"`
}

// MeasureHeadroom evaluates the oracle and every baseline, exactly.
func MeasureHeadroom(oracle *oracles.Oracle) (*Headroom, error) {
	h := &Headroom{
		Families: map[string]FamilyHeadroom{},
		Policies: map[string]oracles.Report{},
		Best:     "oracle",
		spec:     oracle.Env().Spec(),
		isTable:  envs.TableOf(oracle.Env()) != nil,
	}
	familyValues := map[string][]float64{}
	baselines := oracle.Baselines()
	for _, baseline := range baselines {
		report, err := oracle.Evaluate(baseline.Policy, settings.Default().Eval.Tolerance)
		if err == nil {
			familyValues[baseline.Name], err = oracle.Expect(baseline.Policy, oracles.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", baseline.Name, err)
		}
		// Of equal baselines, the later one counts as the best.
		if h.Best == "oracle" || report[envs.All].Value > h.Policies[h.Best][envs.All].Value-rounding {
			h.Best = baseline.Name
		}
		h.Policies[baseline.Name] = report
	}
	for i, family := range h.spec.Families {
		room := FamilyHeadroom{
			Share:    oracle.FamilyShare(i),
			Oracle:   familyValues["oracle"][i],
			Baseline: familyValues[h.Best][i],
		}
		if room.Oracle-room.Baseline > rounding {
			room.Headroom = room.Oracle - room.Baseline
		}
		h.Families[family.Name] = room
		h.Total += room.Share * room.Headroom
	}
	return h, h.addHeldOut(oracle, baselines)
}

func (h *Headroom) addHeldOut(oracle *oracles.Oracle, baselines []oracles.Baseline) (err error) {
	if oracle.HeldOut() == oracle.Task {
		return nil
	}
	h.HeldOut = map[string]oracles.Report{}
	h.Intervals = map[string]map[envs.Group]Interval{}
	for _, b := range baselines {
		tolerance := settings.Default().Eval.Tolerance
		h.HeldOut[b.Name], h.Intervals[b.Name], err = holdout.Measure(oracle.Task, b.Policy, tolerance)
		if err != nil {
			return fmt.Errorf("%s: %w", b.Name, err)
		}
	}
	best, _ := lo.Find(baselines, func(b oracles.Baseline) bool { return b.Name == h.Best })
	total, err := holdout.Regret(oracle, best.Policy)
	h.HeldOutTotal = &total
	return err
}

// Verdict says whether an environment with questions is worth a study of adaptive asking.
// It weighs the headroom against a question's mean cost, the one scale that all such have. An oracle
// can memorise a table, so there the held-out rows must bear it out.
func (h *Headroom) Verdict() string {
	questions := h.spec.Questions()
	cost := 0.0
	for action := range questions.All() {
		cost += h.spec.Actions[action].Cost / float64(questions.Len())
	}
	switch {
	case h.Total == 0:
		return "Not worth a study of adaptive asking: a fixed checklist is already the best policy."
	case h.Total < cost:
		return fmt.Sprintf(
			"Hardly worth a study of adaptive asking: that is less than one question costs (%.3g).", cost)
	case h.isTable && h.HeldOutTotal == nil:
		return "No row is held out, so it cannot be told whether that gain would hold on new cases."
	case h.isTable && !isAbove(*h.HeldOutTotal, cost):
		return fmt.Sprintf(
			"The held-out rows do not show that adaptive asking gains more than a question costs (%.3g). "+
				"There the oracle %s against that checklist.",
			cost, wording.Gain(h.HeldOutTotal.Value, h.HeldOutTotal.CILow))
	default:
		return fmt.Sprintf(
			"Worth a study: choosing each question by the answers so far gains more than a question costs (%.3g).",
			cost)
	}
}

// isAbove is false of a single row, which has no interval for want of others.
func isAbove(gain Interval, least float64) bool {
	return gain.Rows > 1 && lo.FromPtrOr(gain.CILow, gain.Value) > least
}
