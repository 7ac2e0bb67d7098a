package models

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Request asks for the next message. Equal requests get one answer, so samples need
// their own seeds.
type Request struct {
	Messages    []Message
	Temperature float64
	MaxTokens   int
	Seed        int
	Schema      json.RawMessage // if any, the JSON Schema that the server holds the reply to

	// Strict asks OpenAI to enforce the schema, which must then keep to the part of JSON Schema that it has.
	Strict bool `json:"-"`
	// KeepsTemperature makes it an error if the server does not take the temperature.
	KeepsTemperature bool `json:"-"`
	// Accept, if set, says why a reply cannot be used. By default any can that the model has finished.
	Accept func(Reply) error `json:"-"`
	// Attempts is how often to ask, if finished replies are not accepted. The default is once.
	Attempts int `json:"-"`
}

// Reply is what a model has said.
type Reply struct {
	Text string
	// Unfinished is nil if the model ended the reply itself, and else wraps one of [Stops].
	Unfinished error
}

// The reasons for which a reply is not the model's answer.
var (
	ErrCutOff   = errors.New("cut off")
	ErrFiltered = errors.New("filtered")
	ErrDeclined = errors.New("refused")
	// ErrOnlyReasoning is for a server that has taken the whole reply for thinking.
	ErrOnlyReasoning = errors.New("only reasoning")

	Stops = []error{ErrCutOff, ErrFiltered, ErrDeclined, ErrOnlyReasoning}
)

// Chat returns the model's reply, which may be empty. A reply that is not accepted is an error,
// and is not remembered.
func (c *Client) Chat(ctx context.Context, r Request) (string, error) {
	accept := r.Accept
	if accept == nil {
		accept = func(reply Reply) error { return reply.Unfinished }
	}
	isAccepted := func(text string) bool { return accept(Reply{Text: text}) == nil }
	return cached(c, c.cacheKey("chat", r), isAccepted, func() (string, error) {
		for attempt := 1; ; attempt++ {
			reply, err := c.ask(ctx, r)
			if err != nil {
				return "", err
			}
			err = accept(reply)
			if err == nil || reply.Unfinished != nil || attempt >= r.Attempts {
				return reply.Text, err
			}
			r.Seed++
			r.Temperature = max(r.Temperature, retryTemperature)
		}
	})
}

// retryTemperature is the least of a second attempt, which at 0 would only repeat the first.
const retryTemperature = 0.5

// completion is the answer of /chat/completions.
type completion struct {
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content replyContent `json:"content"`
			Refusal string       `json:"refusal"`
			// Servers give the model's thinking under one of these names.
			Reasoning        any `json:"reasoning"`
			ReasoningContent any `json:"reasoning_content"`
		} `json:"message"`
	} `json:"choices"`
}

func (c *Client) ask(ctx context.Context, r Request) (Reply, error) {
	var response completion
	if err := c.complete(ctx, r, &response); err != nil {
		return Reply{}, c.failure(ctx, err)
	}
	if len(response.Choices) == 0 {
		return Reply{}, fmt.Errorf("%s: the server's response has no reply", c.Model)
	}
	first := response.Choices[0]
	reply := Reply{Text: first.Message.Content.text}
	refusal := first.Message.Refusal + first.Message.Content.refusal
	hasText := func(field any) bool { return field != nil && strings.TrimSpace(fmt.Sprint(field)) != "" }
	hasReasoned := hasText(first.Message.Reasoning) || hasText(first.Message.ReasoningContent) ||
		first.Message.Content.hasThinking
	switch {
	case first.FinishReason == "error", first.FinishReason == "abort":
		return reply, fmt.Errorf("%s: the server's response has no reply", c.Model)
	case first.FinishReason == "length", first.FinishReason == "model_length":
		reply.Unfinished = fmt.Errorf("%s: its reply was %w at the limit of tokens; raise --%smax-tokens",
			c.Model, ErrCutOff, c.FlagPrefix)
	case first.FinishReason == "content_filter":
		reply.Unfinished = fmt.Errorf("%s: its reply was %w by the server", c.Model, ErrFiltered)
	case first.FinishReason == "refusal", refusal != "":
		reply.Unfinished = fmt.Errorf("%s: it has %w: %.200q", c.Model, ErrDeclined, refusal)
	case hasReasoned && !hasText(reply.Text):
		reply.Unfinished = fmt.Errorf("%s: the server sent %w and no answer; check its reasoning parser",
			c.Model, ErrOnlyReasoning)
	}
	return reply, nil
}

// replyContent is text, or a list of parts. Those that are neither text nor a refusal, such as
// the model's thinking, are left out.
type replyContent struct {
	text, refusal string
	hasThinking   bool
}

func (c *replyContent) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct {
		Type    string `json:"type"`
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	}
	err := json.Unmarshal(data, &parts)
	var texts []string
	for _, part := range parts {
		c.refusal += part.Refusal
		c.hasThinking = c.hasThinking || part.Type == "thinking" || part.Type == "reasoning"
		if part.Type == "text" || part.Type == "output_text" {
			texts = append(texts, part.Text)
		}
	}
	c.text = strings.Join(texts, "\n")
	return err
}
