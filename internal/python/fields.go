package python

import (
	"encoding/binary"
	"math"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/formula"
)

// fieldSet holds some of the things that a function can read of an episode.
type fieldSet uint16

const (
	askedField fieldSet = 1 << iota
	answersField
	actionField
	correctField
	stateField
	familyField
	findingsField
	utilityField
	costField
	textFields
)

// fieldsByName has the names that a worker reports.
var fieldsByName = map[string]fieldSet{
	"asked":       askedField,
	"answers":     answersField,
	"action":      actionField,
	"correct":     correctField,
	"state":       stateField,
	"group":       stateField,
	"family":      familyField,
	"findings":    findingsField,
	"utility":     utilityField,
	"cost":        costField,
	"prompts":     textFields | familyField,
	"completions": textFields | familyField | askedField | answersField | actionField,
}

func fieldsNamed(names []string) (set fieldSet) {
	for _, name := range names {
		set |= fieldsByName[name]
	}
	return set
}

// appendKey appends bytes that are the same for two episodes only if they agree in these fields.
func (set fieldSet) appendKey(key []byte, spec *envs.Spec, e *envs.Episode) []byte {
	final := e.Final
	add := func(field fieldSet, value uint64) {
		if set&field != 0 {
			key = binary.AppendUvarint(key, value)
		}
	}
	add(answersField, uint64(final.To.Asked))
	add(answersField, uint64(final.To.Present))
	add(answersField, final.To.Memory)
	add(actionField, uint64(final.Action))
	add(correctField, uint64(spec.States[final.Case.State].Correct>>final.Action&1))
	add(stateField, uint64(final.Case.State))
	add(familyField, uint64(final.Case.Family))
	add(findingsField, uint64(final.Case.Findings))
	add(utilityField, math.Float64bits(final.Utility))
	add(findingsField|lo.Ternary(spec.Named() == 0, textFields, 0), final.Case.Detail)
	if spec.Known != 0 { // A prompt shows the known findings.
		add(textFields, uint64(final.To.Present))
		add(textFields, final.To.Memory)
	}
	if set&costField != 0 {
		add(costField, math.Float64bits(costOf(spec, e)))
	}
	if set&askedField != 0 {
		before := e.Actions[:len(e.Actions)-1]
		key = append(key, byte(len(before)))
		for _, action := range before {
			key = append(key, byte(action))
		}
	}
	return key
}

// costOf is that of an episode's questions. It is rounded as in a formula, so that their order
// makes no difference.
func costOf(spec *envs.Spec, e *envs.Episode) (cost float64) {
	for _, action := range e.Actions {
		cost += spec.Actions[action].Cost
	}
	return formula.Round(cost)
}
