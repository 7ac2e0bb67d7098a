package analysis

import (
	"strings"

	"github.com/rewardlab/rewardlab/results"
)

// loggedEpisode is a row of `episodes`, with what other tables have of it.
type loggedEpisode struct {
	results.Episode
	number int64 // among its run's
	named  []results.Answer
	oracle *results.OracleEpisode // nil in a run of the first release
}

func (e *loggedEpisode) addAnswer(row results.Answer) {
	if e != nil {
		e.named = append(e.named, row)
	}
}

func (e *loggedEpisode) addOracle(row results.OracleEpisode) {
	if e != nil {
		e.oracle = &row
	}
}

// describeCase gives the family, the known findings and the hidden state.
func (e *loggedEpisode) describeCase() string {
	words := []string{e.Family}
	for _, answer := range e.named {
		if answer.Question == 0 {
			words = append(words, answer.Finding+" "+answer.Value)
		}
	}
	return strings.Join(words, ", ") + "; state " + e.State + " (" + e.Group + " risk)"
}

// steps writes the policy's own episode.
func (e *loggedEpisode) steps() string {
	answers := make([]string, len(e.Asked))
	for i := range answers {
		answers[i] = yesOrNo(i < len(e.Answers) && e.Answers[i])
	}
	for _, answer := range e.named {
		if answer.Question > 0 && int(answer.Question) <= len(answers) {
			answers[answer.Question-1] = answer.Value
		}
	}
	if e.Action == "" {
		return writeSteps(append(e.Steps[:len(e.Steps):len(e.Steps)], "unfinished"), answers)
	}
	return writeSteps(e.Steps, answers)
}

// oracleSteps is empty if they were not stored.
func (e *loggedEpisode) oracleSteps() string {
	if e.oracle == nil {
		return ""
	}
	return writeSteps(e.oracle.Steps, e.oracle.Answers)
}

// writeSteps gives each question its answer. In an episode with several commits, it lists the actions alone.
func writeSteps(steps, answers []string) string {
	words := append([]string{}, steps...)
	if len(steps) == len(answers)+1 {
		for i, answer := range answers {
			words[i] += "? " + answer
		}
	}
	return strings.Join(words, " → ")
}
