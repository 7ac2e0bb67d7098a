package rubrics

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// Dialogue is something to write a rubric for.
type Dialogue struct {
	Example
	text string // what the writer is shown
}

// Dialogues takes examples, whose criteria it ignores.
func Dialogues(examples []Example) (all []Dialogue) {
	for _, e := range examples {
		all = append(all, Dialogue{e, transcribe(e.Prompt)})
	}
	return all
}

// EpisodeDialogues takes the first episode of each family and hidden state.
func EpisodeDialogues(episodes []Response) (all []Dialogue) {
	seen := map[string]bool{}
	for _, r := range episodes {
		if !seen[r.promptIDs[0]] {
			seen[r.promptIDs[0]] = true
			all = append(all, Dialogue{exampleOf(r.episode), r.text()})
		}
	}
	return all
}

// Generator writes rubrics after those of similar seed cases.
type Generator struct {
	Writer   Model
	Embedder *models.Client
	Seeds    []Example
	Similar  int // seeds that the writer is shown
}

const (
	// embeddedRunes, from a text's end, fit the 512 tokens of the smallest embedding models.
	embeddedRunes = 1000
	maxPoints     = 10

	writerInstructions = "You write grading rubrics for consultations. " +
		"You are shown similar cases with their rubrics, then a new case.\n" +
		"Write 3 to 8 criteria for the assistant's handling of the new case. " +
		"Each is one thing that can be seen to be done or not done, and is specific to the case.\n" +
		"Give what it should do 1 to 10 points, and what it must not do -1 to -10, by importance. " +
		"Do not copy the examples.\n" +
		`Answer with a JSON object: {"rubrics": [{"criterion": "...", "points": 5}]}`
	rubricSchema = `{
		"type": "object", "additionalProperties": false, "required": ["rubrics"],
		"properties": {"rubrics": {
			"type": "array", "minItems": 3, "maxItems": 8,
			"items": {
				"type": "object", "additionalProperties": false, "required": ["criterion", "points"],
				"properties": {
					"criterion": {"type": "string", "maxLength": 200},
					"points": {"type": "integer", "minimum": -10, "maximum": 10}
				}
			}
		}}
	}`
)

// Generate returns an example for each dialogue that got a rubric, in order, and tells
// done of every one.
func (g Generator) Generate(ctx context.Context, dialogues []Dialogue, done func(i int, err error)) ([]Example, error) {
	vectors, err := g.embedSeeds(ctx)
	if err != nil {
		return nil, fmt.Errorf("embedding the seeds: %w", err)
	}
	written := make([]Example, len(dialogues))
	err = models.Each(ctx, g.Writer.Concurrency, len(dialogues), func(ctx context.Context, i int) error {
		similar, err := g.nearest(ctx, dialogues[i], vectors)
		if err == nil {
			written[i], err = g.write(ctx, dialogues[i], similar)
		}
		if errors.Is(err, errNoRubric) {
			return nil // It is no sign that the server is down.
		}
		return err
	}, func(i int, err error) {
		if err == nil && written[i].PromptID == "" {
			err = errNoRubric
		}
		done(i, err)
	})
	return slices.DeleteFunc(written, func(e Example) bool { return e.PromptID == "" }), err
}

// embedSeeds returns a vector for each seed case, or the first failure.
func (g Generator) embedSeeds(ctx context.Context) ([][]float32, error) {
	vectors := make([][]float32, len(g.Seeds))
	embed := func(ctx context.Context, i int) (err error) {
		vectors[i], err = g.embed(ctx, transcribe(g.Seeds[i].Prompt))
		return err
	}
	var failure error
	keepFirst := func(_ int, err error) { failure = cmp.Or(failure, err) }
	err := models.Each(ctx, g.Writer.Concurrency, len(g.Seeds), embed, keepFirst)
	return vectors, cmp.Or(err, failure)
}

func (g Generator) embed(ctx context.Context, text string) ([]float32, error) {
	runes := []rune(text)
	return g.Embedder.Embed(ctx, string(runes[max(len(runes)-embeddedRunes, 0):]))
}

// nearest goes by cosine. It leaves out a seed that is the dialogue itself, whose rubric
// the writer would only copy.
func (g Generator) nearest(ctx context.Context, d Dialogue, vectors [][]float32) (similar []Example, err error) {
	own, err := g.embed(ctx, d.text)
	if err != nil {
		return nil, err
	}
	vector := func(v []float32) blas32.Vector { return blas32.Vector{N: len(v), Data: v, Inc: 1} }
	closeness := make([]float32, len(vectors))
	order := []int{}
	for i, seed := range vectors {
		if len(seed) != len(own) {
			return nil, fmt.Errorf("%s gave embeddings of %d and of %d numbers", g.Embedder.Model, len(seed), len(own))
		}
		closeness[i] = blas32.Dot(vector(own), vector(seed)) / blas32.Nrm2(vector(seed))
		if g.Seeds[i].PromptID != d.PromptID {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(closeness[b], closeness[a]) })
	for _, i := range order[:min(g.Similar, len(order))] {
		similar = append(similar, g.Seeds[i])
	}
	return similar, nil
}

var errNoRubric = errors.New("no reply had a rubric with positive points")

func acceptRubric(reply models.Reply) error {
	if reply.Unfinished == nil && positivePoints(readRubric(reply.Text)) == 0 {
		return errNoRubric
	}
	return reply.Unfinished
}

func (g Generator) write(ctx context.Context, d Dialogue, similar []Example) (Example, error) {
	var question strings.Builder
	written := d.Example
	written.Tags = append(slices.Clone(d.Tags), "model-written:"+g.Writer.Model)
	for _, seed := range similar {
		fmt.Fprintf(&question, "Similar case:\n%s\nIts rubric:\n", transcribe(seed.Prompt))
		for _, c := range seed.Rubrics {
			fmt.Fprintf(&question, "%+g: %s\n", c.Points, c.Criterion)
		}
		question.WriteString("\n")
		written.Tags = append(written.Tags, "seed:"+seed.PromptID)
	}
	fmt.Fprintf(&question, "New case:\n%s\nWrite its rubric.", d.text)
	request := g.Writer.request(writerInstructions, question.String(), rubricSchema)
	request.Temperature = 0.7
	request.Accept = acceptRubric
	request.Attempts = attempts
	reply, err := g.Writer.Chat(ctx, request)
	if err != nil {
		return Example{}, err
	}
	written.Rubrics = readRubric(reply)
	return written, nil
}

// readRubric leaves out criteria that are empty, repeated, or have points out of range.
func readRubric(reply string) (criteria []Criterion) {
	for object := range dialogue.Objects(reply) {
		var rubric struct{ Rubrics []Criterion }
		if json.Unmarshal(object, &rubric) != nil || len(criteria) > 0 {
			continue
		}
		for _, c := range rubric.Rubrics {
			text := strings.TrimSpace(c.Criterion)
			repeated := slices.ContainsFunc(criteria, func(other Criterion) bool {
				return strings.EqualFold(other.Criterion, text)
			})
			if text != "" && !repeated && c.Points != 0 && math.Abs(c.Points) <= maxPoints {
				criteria = append(criteria, Criterion{Criterion: text, Points: c.Points})
			}
		}
	}
	return criteria
}
