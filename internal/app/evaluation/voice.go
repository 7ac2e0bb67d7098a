package evaluation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

const voiceInstructions = "You write the results of examinations in a simulation. " +
	"Report the one result that you are given " +
	"in a single natural sentence. Keep it true to that result. Add no other finding, and name no diagnosis."

// Voice has a model put answers into prose, as DiagGym's does. With a cache, every
// episode of a case hears the same words.
func Voice(model *models.Client, maxTokens int) func(context.Context, dialogue.Answer) (string, error) {
	return func(ctx context.Context, a dialogue.Answer) (string, error) {
		result := "absent, or normal"
		if a.Present {
			result = "present, or abnormal"
		}
		result = cmp.Or(a.Value, result)
		text, err := model.Chat(ctx, models.Request{
			Temperature: 0.7,
			MaxTokens:   maxTokens,
			Accept:      acceptVoiced,
			Seed:        int(a.Seed % (1 << 31)),
			Messages: []models.Message{
				{Role: models.System, Content: voiceInstructions},
				{
					Role:    models.User,
					Content: fmt.Sprintf("Case: %s\nExamination: %s\nResult: %s", a.Case, a.Finding, result),
				},
			},
		})
		return spoken(text), err
	}
}

func spoken(reply string) string { return strings.TrimSpace(dialogue.WithoutThinking(reply)) }

// acceptVoiced also takes prose that has run on to the limit, but not a thought that has.
func acceptVoiced(reply models.Reply) error {
	switch {
	case spoken(reply.Text) == "":
		return cmp.Or(reply.Unfinished, errors.New("its reply is empty"))
	case errors.Is(reply.Unfinished, models.ErrCutOff):
		return nil
	default:
		return reply.Unfinished
	}
}
