// Package rubrics has language models write and judge rubrics, as InfiMed-ORBIT
// (arXiv 2510.15859) does, and measures a judge against exact formulas.
package rubrics

import (
	"bytes"
	_ "embed" // the seeds
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/app/models"
)

// Example is a line of HealthBench's format: a dialogue, and the criteria for its next reply.
type Example struct {
	PromptID string           `json:"prompt_id"`
	Prompt   []models.Message `json:"prompt"`
	Rubrics  []Criterion      `json:"rubrics"`
	Tags     []string         `json:"example_tags"`

	others map[string]json.RawMessage // the line as it was read, so that no field is lost
	place  string                     // for messages
}

// Criterion is something that a response should do or, with negative points, should not.
type Criterion struct {
	Criterion string   `json:"criterion"`
	Points    float64  `json:"points"`
	Tags      []string `json:"tags"`
	// Formula, which is ours, says exactly whether an environment's episode meets it.
	Formula string `json:"formula,omitempty"`
}

// UnmarshalJSON also reads points that are a number in quotes, as a spreadsheet exports them.
func (c *Criterion) UnmarshalJSON(data []byte) error {
	type fields Criterion // without this method
	read := struct {
		*fields
		Points json.RawMessage `json:"points"`
	}{fields: (*fields)(c)}
	if err := json.Unmarshal(data, &read); err != nil || read.Points == nil {
		return err
	}
	if json.Unmarshal(bytes.Trim(read.Points, `"`), &c.Points) != nil {
		return fmt.Errorf("points must be a number, not %.30s", read.Points)
	}
	return nil
}

//go:embed seeds.jsonl
var seeds []byte

// Seeds returns the built-in seed cases. They are model-written, and no clinical advice.
func Seeds() ([]Example, error) {
	return parseExamples("the built-in seeds", bytes.NewReader(seeds), true)
}

// ReadExamples reads a file, whose dialogues need criteria only if graded.
func ReadExamples(path string, graded bool) ([]Example, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	examples, err := parseExamples(path, file, graded)
	return examples, errors.Join(err, file.Close())
}

func parseExamples(name string, from io.Reader, graded bool) (all []Example, err error) {
	places := map[string]string{}
	err = eachLine(name, from, func(place string, line []byte) error {
		var read struct {
			Example
			PromptID identifier `json:"prompt_id"`
		}
		if err := json.Unmarshal(line, &read); err != nil {
			return err
		}
		e := read.Example
		e.PromptID = string(read.PromptID)
		e.place = place
		if first, seen := places[e.PromptID]; seen {
			return fmt.Errorf("the prompt_id %q is already that of %s", e.PromptID, first)
		}
		if err := errors.Join(json.Unmarshal(line, &e.others), e.validate(graded)); err != nil {
			return err
		}
		places[e.PromptID] = place
		all = append(all, e)
		return nil
	})
	return all, err
}

func (e *Example) validate(graded bool) error {
	if e.PromptID == "" {
		return errors.New("it has no prompt_id")
	}
	if err := checkMessages("prompt", e.Prompt); err != nil {
		return err
	}
	for i, c := range e.Rubrics {
		if strings.TrimSpace(c.Criterion) == "" || c.Points == 0 {
			return fmt.Errorf("rubrics[%d] needs a criterion, and points other than 0", i)
		}
	}
	if graded && positivePoints(e.Rubrics) == 0 {
		return errors.New("its rubrics have no positive points, of which a score is a share")
	}
	return nil
}

func checkMessages(key string, messages []models.Message) error {
	if len(messages) == 0 || slices.ContainsFunc(messages, func(m models.Message) bool { return m.Role == "" }) {
		return fmt.Errorf("%s must be a list of {role, content}", key)
	}
	return nil
}

func positivePoints(criteria []Criterion) (total float64) {
	for _, c := range criteria {
		total += max(c.Points, 0)
	}
	return total
}

// Marshal writes examples as JSON Lines.
func Marshal(examples []Example) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, e := range examples {
		line := map[string]any{"prompt_id": e.PromptID, "prompt": e.Prompt}
		for key, value := range e.others {
			line[key] = value
		}
		criteria := slices.Clone(e.Rubrics)
		for i := range criteria {
			criteria[i].Tags = append([]string{}, criteria[i].Tags...)
		}
		maps.Copy(line, map[string]any{"rubrics": criteria, "example_tags": append([]string{}, e.Tags...)})
		if err := encoder.Encode(line); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

// transcribe writes a conversation for a model to read.
func transcribe(messages []models.Message) string {
	var turns []string
	for _, m := range messages {
		turns = append(turns, m.Role+": "+m.Content)
	}
	return strings.Join(turns, "\n")
}
