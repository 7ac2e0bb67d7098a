package rubrics

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// Response is something to judge: a reply to an example's prompt, or a whole episode.
type Response struct {
	ID       string
	Messages []models.Message // the whole conversation
	// promptIDs name the examples that could be its own, the closest first.
	promptIDs []string
	episode   *dialogue.Conversation // or nil
}

// ReadResponses reads lines of {prompt_id, response}, or with messages in place of the
// one response. Each follows the prompt of its example.
func ReadResponses(path string, examples []Example) (all []Response, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	byID := index(examples)
	counts := map[string]int{}
	seen := map[[2]string]bool{}
	err = eachLine(path, file, func(_ string, data []byte) error {
		var line responseLine
		if err := json.Unmarshal(data, &line); err != nil {
			return err
		}
		promptID := string(line.PromptID)
		if byID[promptID] == nil {
			return fmt.Errorf("no rubric has the prompt_id %q", promptID)
		}
		id := cmp.Or(string(line.ResponseID), fmt.Sprint(counts[promptID]))
		if seen[[2]string{promptID, id}] {
			return fmt.Errorf("%q has a second response with the response_id %q", promptID, id)
		}
		counts[promptID]++
		seen[[2]string{promptID, id}] = true
		messages, err := line.messages()
		all = append(all, Response{
			ID:        id,
			Messages:  slices.Concat(byID[promptID].Prompt, messages),
			promptIDs: []string{promptID},
		})
		return err
	})
	return all, errors.Join(err, file.Close())
}

type responseLine struct {
	PromptID   identifier       `json:"prompt_id"`
	ResponseID identifier       `json:"response_id"`
	Response   *models.Content  `json:"response"`
	Messages   []models.Message `json:"messages"`
}

// messages returns those that follow the prompt.
func (l responseLine) messages() ([]models.Message, error) {
	switch {
	case (l.Response == nil) == (l.Messages == nil):
		return nil, errors.New("it needs either a response or messages")
	case l.Response != nil:
		return []models.Message{{Role: models.Assistant, Content: string(*l.Response)}}, nil
	default:
		return l.Messages, checkMessages("messages", l.Messages)
	}
}

// exampleIndex finds examples by their prompt_id.
type exampleIndex map[string]*Example

func index(examples []Example) exampleIndex {
	byID := exampleIndex{}
	for i := range examples {
		byID[examples[i].PromptID] = &examples[i]
	}
	return byID
}

// find returns the example of the first id that has one, or nil.
func (x exampleIndex) find(ids []string) *Example {
	for _, id := range ids {
		if x[id] != nil {
			return x[id]
		}
	}
	return nil
}

// text is what a model reads of a response. Of an episode it is told the hidden state,
// as a judge is told the reference.
func (r Response) text() string {
	text := transcribe(r.Messages)
	e := r.episode
	if e != nil && e.Desk() == nil {
		text += "\n(The truth, which the assistant was not shown: " + e.Spec().States[e.Case.State].Name + ".)"
	}
	return text
}
