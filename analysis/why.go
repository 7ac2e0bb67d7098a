package analysis

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/results"
)

// This file finds where each condition loses value, from its logged episodes and its departures.

// diagnoses has an entry for each condition with runs.
type diagnoses map[*condition]*diagnosis

// diagnosis pools a condition's seeds.
type diagnosis struct {
	tolerance  float64
	weight     float64 // of all its logged episodes
	families   map[string]*familyRegret
	failures   map[failureKind]*recurringFailure
	departures map[departureKind]*departure
	// explained holds the runs that have stored the oracle's side. Those of the first release have not.
	explained map[string]bool
	conduct   *conduct // only in an environment in Python
}

type familyRegret struct {
	name         string
	weight, lost float64
}

// failureKind is what some episodes that end behind the oracle have in common.
type failureKind struct{ state, action string }

// recurringFailure is the episodes of one kind.
type recurringFailure struct {
	weight, lost float64
	example      loggedEpisode // the first that the lowest seed logged
}

type departureKind struct{ family, evidence, values, situation, action, oracleAction string }

// departure is one kind of the runs' departures from the oracle.
type departure struct {
	first results.Departure
	seeds int
	cost  float64 // summed over those
}

// place names one logged episode.
type place struct {
	runID   string
	episode int64
}

func (s *Study) diagnose() (diagnoses, error) {
	all := diagnoses{}
	byLabel := map[string]*diagnosis{}
	conducts := map[string]*conduct{}
	for _, c := range s.conditions {
		tolerance, _ := c.flatSettings()["eval.tolerance"].(float64)
		all[c] = &diagnosis{
			tolerance:  tolerance,
			families:   map[string]*familyRegret{},
			failures:   map[failureKind]*recurringFailure{},
			departures: map[departureKind]*departure{},
			explained:  map[string]bool{},
		}
		byLabel[c.Label] = all[c]
		if c.env.inPython {
			all[c].conduct = newConduct(c)
			conducts[c.Label] = all[c].conduct
		}
	}
	if len(all) == 0 {
		return all, nil
	}
	read := map[string]int64{} // counts each run's episodes
	err := eachIfThere(s.dir, func(row results.Episode) {
		byLabel[row.Condition].addEpisode(loggedEpisode{Episode: row, number: read[row.RunID]})
		conducts[row.Condition].addEpisode(row)
		read[row.RunID]++
	})
	examples := all.examples()
	return all, cmp.Or(
		err,
		eachIfThere(s.dir, func(row results.Step) { conducts[row.Condition].addStep(row) }),
		eachIfThere(s.dir, func(row results.Departure) { byLabel[row.Condition].addDeparture(row) }),
		eachIfThere(s.dir, func(row results.Answer) { examples[place{row.RunID, row.Episode}].addAnswer(row) }),
		eachIfThere(s.dir, func(row results.OracleEpisode) {
			byLabel[row.Condition].noteExplained(row.RunID)
			examples[place{row.RunID, row.Episode}].addOracle(row)
		}),
	)
}

func (all diagnoses) examples() map[place]*loggedEpisode {
	examples := map[place]*loggedEpisode{}
	for _, d := range all {
		if typical := d.typicalFailure(); typical != nil {
			examples[place{typical.example.RunID, typical.example.number}] = &typical.example
		}
	}
	return examples
}

func (d *diagnosis) addEpisode(e loggedEpisode) {
	if d == nil || math.IsNaN(e.OracleValue) {
		return
	}
	lost := e.Weight * (e.OracleValue - e.Value)
	d.weight += e.Weight
	if d.families[e.Family] == nil {
		d.families[e.Family] = &familyRegret{name: e.Family}
	}
	d.families[e.Family].weight += e.Weight
	d.families[e.Family].lost += lost
	if e.OracleValue-e.Value <= d.tolerance+1e-9 {
		return
	}
	kind := failureKind{state: e.State, action: e.Action}
	if d.failures[kind] == nil {
		d.failures[kind] = &recurringFailure{example: e}
	}
	f := d.failures[kind]
	f.weight += e.Weight
	f.lost += lost
	if e.Seed < f.example.Seed {
		f.example = e
	}
}

func (d *diagnosis) addDeparture(row results.Departure) {
	if d == nil {
		return
	}
	kind := departureKind{row.Family, row.Evidence, row.EvidenceValues, row.Situation, row.Action, row.OracleAction}
	if d.departures[kind] == nil {
		d.departures[kind] = &departure{first: row}
	}
	d.departures[kind].seeds++
	d.departures[kind].cost += row.Cost
}

func (d *diagnosis) noteExplained(runID string) {
	if d != nil {
		d.explained[runID] = true
	}
}

// byAmount puts the larger first. It takes sums as equal that differ only by the order of their terms.
func byAmount(a, b float64) int { return cmp.Compare(float32(b), float32(a)) }

// typicalFailure returns the kind of episode that loses the most in all, or nil if none ends behind the oracle.
func (d *diagnosis) typicalFailure() *recurringFailure {
	if len(d.failures) == 0 {
		return nil
	}
	return slices.MinFunc(lo.Values(d.failures), func(a, b *recurringFailure) int {
		return cmp.Or(
			byAmount(a.lost, b.lost),
			cmp.Compare(a.example.State, b.example.State),
			cmp.Compare(a.example.Action, b.example.Action),
		)
	})
}

// costliestFamilies returns them all, by what they add to the regret.
func (d *diagnosis) costliestFamilies() []*familyRegret {
	return slices.SortedFunc(maps.Values(d.families), func(a, b *familyRegret) int {
		return cmp.Or(byAmount(a.lost, b.lost), cmp.Compare(a.name, b.name))
	})
}

// costliestDepartures returns them all, by what they add to the regret.
func (d *diagnosis) costliestDepartures() []*departure {
	return slices.SortedFunc(maps.Values(d.departures), func(a, b *departure) int {
		return cmp.Or(
			byAmount(a.cost, b.cost),
			cmp.Compare(a.first.Family+a.first.Evidence, b.first.Family+b.first.Evidence),
			cmp.Compare(a.first.EvidenceValues+a.first.Situation, b.first.EvidenceValues+b.first.Situation),
			cmp.Compare(a.first.Action+a.first.OracleAction, b.first.Action+b.first.OracleAction),
		)
	})
}

// String is a sentence.
func (d *departure) String() string {
	var evidence map[string]bool
	var values map[string]string
	// Both are as a run wrote them.
	_ = json.Unmarshal([]byte(d.first.Evidence), &evidence)
	_ = json.Unmarshal([]byte(d.first.EvidenceValues), &values)
	return wording.Place(d.first.Family, d.first.Situation, evidence, values) + ": it " +
		wording.Move(d.first.Action, d.first.Asks) + ", where the oracle " +
		wording.Move(d.first.OracleAction, d.first.OracleAsks) + "."
}
