package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// This file chooses the fields of a chat request, and finds out which of them a server takes.

// These turn off all that changes a model's own probabilities, but the temperature. A server that
// is not told applies defaults of its own, or those that came with the model.
var (
	standardSampling = map[string]any{"top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
	// OpenAI refuses these. vLLM and llama.cpp each have one of the two names of the penalty.
	localSampling = map[string]any{"top_k": -1, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}
)

// fieldsOf returns the body of a request, for a server that has refused some fields.
func (c *Client) fieldsOf(r Request, refused []string) map[string]any {
	ours := lo.Assign(standardSampling, localSampling, map[string]any{
		"model":       c.Model,
		"temperature": r.Temperature,
		"max_tokens":  r.MaxTokens,
		"seed":        r.Seed,
		"messages": lo.Map(r.Messages, func(m Message, _ int) Message {
			return Message{Role: m.Role, Content: cmp.Or(m.Content, " ")} // Some servers refuse an empty one.
		}),
	})
	if slices.Contains(refused, "max_tokens") {
		ours["max_completion_tokens"] = r.MaxTokens
	}
	if r.Schema != nil {
		ours["response_format"] = map[string]any{
			"type":        "json_schema",
			"json_schema": map[string]any{"name": "reply", "strict": r.Strict, "schema": r.Schema},
		}
	}
	return c.withUsersFields(lo.OmitByKeys(ours, refused))
}

// complete sends a request, and again without any field of ours that the server objects to.
func (c *Client) complete(ctx context.Context, r Request, into *completion) error {
	c.mutex.Lock()
	refused := slices.Clone(c.refused)
	c.mutex.Unlock()
	isFirst := refused == nil
	for {
		body := c.fieldsOf(r, refused)
		err := c.post(ctx, "/chat/completions", body, into)
		if err == nil {
			c.remember(refused)
			return c.Ledger.add(body)
		}
		said, isRejection := errors.AsType[rejection](err)
		if !isRejection || (said.status != http.StatusBadRequest && said.status != http.StatusUnprocessableEntity) {
			return err
		}
		blamed := c.toLeaveOut(said, r, body)
		if len(blamed) == 0 && isFirst { // A server may refuse what it does not know without naming it.
			blamed = lo.Intersect(c.dispensable(r, body), lo.Keys(localSampling))
		}
		if len(blamed) == 0 {
			return c.withAdvice(err, said, body)
		}
		refused = append(refused, blamed...)
	}
}

// toLeaveOut returns the fields that may answer a rejection. Where the server has named top_p, it
// may refuse only the two together, so the temperature stays for as long as top_p does.
func (c *Client) toLeaveOut(said rejection, r Request, body map[string]any) []string {
	dispensable := c.dispensable(r, body)
	if !lo.HasKey(body, "top_p") || !slices.Contains(fieldName.FindAllString(said.Message, -1), "top_p") {
		return said.blames(dispensable)
	}
	said.Param = ""
	return said.blames(lo.Without(dispensable, "temperature"))
}

// dispensable lists the fields of a body that may be left out. The user's own may not.
func (c *Client) dispensable(r Request, body map[string]any) []string {
	names := slices.Concat(lo.Keys(standardSampling), lo.Keys(localSampling), []string{"seed", "max_tokens"})
	if !r.KeepsTemperature || r.Temperature == 1 { // A model that takes no temperature samples at 1.
		names = append(names, "temperature")
	}
	return lo.Without(lo.Intersect(names, lo.Keys(body)), lo.Keys(c.Fields)...)
}

var fieldName = regexp.MustCompile(`\w+`)

// blames returns those of some fields that the server has named.
func (r rejection) blames(fields []string) []string {
	named := fieldName.FindAllString(r.Message, -1)
	if !slices.Contains(named, "max_completion_tokens") {
		// Then it is not the limit's name that is refused, but its size.
		fields = lo.Without(fields, "max_tokens")
	}
	if r.Param != "" {
		named = []string{r.Param}
	}
	return lo.Intersect(fields, named)
}

func (c *Client) withAdvice(err error, said rejection, body map[string]any) error {
	named := said.blames(lo.Without(slices.Sorted(maps.Keys(body)), "model", "messages"))
	if len(named) == 0 {
		return err
	}
	if slices.Contains(named, "top_p") {
		named[0] = "top_p"
	}
	return fmt.Errorf("the server refuses %s, which --%srequest %[1]s=null leaves out: %[3]w",
		named[0], c.FlagPrefix, err)
}

// remember spares later requests the fields that one has done without.
func (c *Client) remember(refused []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	added := lo.Without(refused, c.refused...)
	c.refused = append(append([]string{}, c.refused...), added...)
	if len(added) > 0 {
		slices.Sort(added)
		text := strings.Join(added, ", ")
		text = strings.Replace(text, "max_tokens", "max_tokens (it gets max_completion_tokens)", 1)
		c.Note(fmt.Sprintf("%s does not take %s, and is asked without", c.Model, text))
	}
}
