package envs

import (
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// This file reads and writes the values of findings, which are yes or no, or else have names.

// MaxValues is the most values that one finding can have.
const MaxValues = 256

var yesOrNo = []string{"no", "yes"}

// Named returns the findings that have named values. The others are yes or no.
func (s *Spec) Named() Set { return s.named }

// Values returns the names of a finding's values. Those of a yes-or-no finding are "no" and "yes".
func (s *Spec) Values(finding int) []string {
	if s.named.Has(finding) {
		return s.values[finding]
	}
	return yesOrNo
}

// Value returns a case's value of a finding, as an index into [Spec.Values].
func (s *Spec) Value(c Case, finding int) int {
	if s.named.Has(finding) {
		return s.packing.Value(c.answers(), finding)
	}
	return int(c.Findings >> finding & 1)
}

// WithValue returns the case with another value of a finding.
func (s *Spec) WithValue(c Case, finding, value int) Case {
	if s.named.Has(finding) {
		return c.with(s.packing.With(c.answers(), finding, value))
	}
	c.Findings = c.Findings&^(1<<finding) | Set(value)<<finding
	return c
}

// Combinations counts the ways in which some findings can come out together.
func (s *Spec) Combinations(findings Set) float64 {
	count := 1.0
	for f := range findings.All() {
		count *= float64(len(s.Values(f)))
	}
	return count
}

// Combination says which of those a case has. The first finding moves fastest.
func (s *Spec) Combination(c Case, findings Set) (index int) {
	place := 1
	for f := range findings.All() {
		index += place * s.Value(c, f)
		place *= len(s.Values(f))
	}
	return index
}

// Answer returns the name of the value that a state has seen of a finding.
func (s *Spec) Answer(state InfoState, finding int) string {
	return s.Values(finding)[s.Value(state.Seen(), finding)]
}

// IsPresent reports whether a state has seen a yes-or-no finding present. A named value is never so.
func (s *Spec) IsPresent(state InfoState, finding int) bool {
	return (state.Present &^ s.named).Has(finding)
}

// Evidence returns the yes-or-no answers that a state has seen, by the findings' names.
func (s *Spec) Evidence(state InfoState) map[string]bool {
	evidence := map[string]bool{}
	for f := range ((state.Asked | s.Known) &^ s.named).All() {
		evidence[s.Findings[f]] = state.Present.Has(f)
	}
	return evidence
}

// EvidenceValues returns the named answers that a state has seen. It is nil if no finding has such.
func (s *Spec) EvidenceValues(state InfoState) map[string]string {
	if s.named == 0 {
		return nil
	}
	evidence := map[string]string{}
	for f := range ((state.Asked | s.Known) & s.named).All() {
		evidence[s.Findings[f]] = s.Answer(state, f)
	}
	return evidence
}

// Seen returns as much of its case as a state of an [AskCommit] has seen.
func (s InfoState) Seen() Case {
	return Case{Family: int(s.Family), Findings: s.Present, Detail: s.Memory}
}

func (s InfoState) numbered() numbering.State {
	return numbering.State{Family: int(s.Family), Asked: uint64(s.Asked), Answers: s.Seen().answers()}
}

func infoStateOf(s numbering.State) InfoState {
	return InfoState{
		Family:   int32(s.Family),
		Turn:     int32(Set(s.Asked).Len()),
		Evidence: Evidence{Asked: Set(s.Asked), Present: Set(s.Low)},
		Memory:   s.High,
	}
}

func (c Case) answers() numbering.Answers {
	return numbering.Answers{Low: uint64(c.Findings), High: c.Detail}
}

func (c Case) with(answers numbering.Answers) Case {
	return Case{Family: c.Family, State: c.State, Findings: Set(answers.Low), Detail: answers.High}
}

// setValues takes the names of each finding's values, which are nil for a yes-or-no finding.
func (s *Spec) setValues(values [][]string) error {
	s.values = values
	for f, names := range values {
		if names != nil {
			s.named |= 1 << f
		}
	}
	var detailBits int
	s.packing, detailBits = numbering.Pack(lo.Times(len(values), func(f int) int { return len(s.Values(f)) }))
	if detailBits > numbering.MaxDetailBits {
		return document.At("findings").Errorf(
			"their values take %d bits, over the limit of %d: up to 4 values take 1, up to 8 take 2, and so on; "+
				"use fewer findings, or fewer values", detailBits, numbering.MaxDetailBits)
	}
	return nil
}
