package analysis

import (
	"strings"

	"github.com/rewardlab/rewardlab/results"
)

// samples holds, by condition and risk group, the first episode that its lowest
// seed logged. They are picked by position, so they show no one's choice; and
// since arms are paired, conditions with the same seeds show the same case.
type samples map[*condition]map[string]*loggedEpisode

// loggedEpisode is a row of `episodes`, with its rows of `answers`.
type loggedEpisode struct {
	results.Episode
	named []results.Answer
}

func (s *Study) readSamples() (samples, error) {
	type place struct {
		runID   string
		episode int64
	}
	found := samples{}
	byPlace := map[place]*loggedEpisode{}
	read := map[string]int64{} // counts each run's episodes
	err := eachIfThere(s.dir, func(row results.Episode) {
		c := s.byLabel[row.Condition]
		if c == nil || len(c.runs) == 0 || row.RunID != c.runs[0].id {
			return
		}
		if found[c] == nil {
			found[c] = map[string]*loggedEpisode{}
		}
		if found[c][row.Group] == nil {
			found[c][row.Group] = &loggedEpisode{Episode: row}
			byPlace[place{row.RunID, read[row.RunID]}] = found[c][row.Group]
		}
		read[row.RunID]++
	})
	if err != nil {
		return nil, err
	}
	return found, eachIfThere(s.dir, func(row results.Answer) {
		if episode := byPlace[place{row.RunID, row.Episode}]; episode != nil {
			episode.named = append(episode.named, row)
		}
	})
}

// steps writes an episode's questions with their answers, and its commit; or, if it
// has several commits, every action.
func (e *loggedEpisode) steps() string {
	if len(e.Steps) > len(e.Asked)+1 {
		return strings.Join(e.Steps, " → ")
	}
	words := make([]string, len(e.Asked))
	for i, finding := range e.Asked {
		words[i] = "−" + finding
		if i < len(e.Answers) && e.Answers[i] {
			words[i] = "+" + finding
		}
	}
	known := ""
	for _, answer := range e.named {
		told := answer.Finding + ": " + answer.Value
		if answer.Question > 0 && int(answer.Question) <= len(words) {
			words[answer.Question-1] = told
		} else {
			known += "(" + told + ") "
		}
	}
	if len(words) == 0 {
		words = []string{"no question"}
	}
	return known + strings.Join(words, ", ") + " → " + e.Action
}
