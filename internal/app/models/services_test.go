package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// service is a mock that has an objection to some fields, and keeps the last body that it took.
type service struct {
	objection func(field string, value any) (status int, body string)
	taken     map[string]any
}

func (s *service) serve(w http.ResponseWriter, r *http.Request) {
	var body map[string]any
	_ = json.NewDecoder(r.Body).Decode(&body)
	for _, field := range slices.Sorted(maps.Keys(body)) {
		if status, said := s.objection(field, body[field]); status != 0 {
			http.Error(w, said, status)
			return
		}
	}
	s.taken = body
	answer("hi")(w, r)
}

func local() *service { return &service{objection: func(string, any) (int, string) { return 0, "" }} }

func isStandard(field string) bool { return localSampling[field] == nil }

// openAI names one field at a time. Its reasoning models take no option of sampling.
func openAI(reasons bool) *service {
	refusal := func(param any, format string, args ...any) (int, string) {
		said := map[string]any{"message": fmt.Sprintf(format, args...), "param": param}
		body, _ := json.Marshal(map[string]any{"error": said})
		return http.StatusBadRequest, string(body)
	}
	return &service{objection: func(field string, value any) (int, string) {
		switch {
		case !isStandard(field):
			return refusal(nil, "Unrecognized request argument supplied: %s", field)
		case reasons && field == "max_tokens":
			return refusal(field, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
		case reasons && (standardSampling[field] != nil || (field == "temperature" && value != 1.0)):
			return refusal(field, "Unsupported value: '%s' does not support %v with this model.", field, value)
		default:
			return 0, ""
		}
	}}
}

func TestALocalServerIsToldToSampleFromTheModelItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "requests.jsonl")
	for seed := range 2 {
		ledger, err := OpenLedger(path)
		require.NoError(t, err)
		client, _ := scriptFor(t, Endpoint{Ledger: ledger}, nil, local().serve)
		_, err = client.Chat(t.Context(), Request{Messages: hello.Messages, MaxTokens: 9, Seed: seed})
		require.NoError(t, err)
	}
	recorded, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, `{"model": "m", "max_tokens": 9, "temperature": 0, "top_p": 1, "top_k": -1, "min_p": 0,
		"frequency_penalty": 0, "presence_penalty": 0, "repetition_penalty": 1, "repeat_penalty": 1}`, string(recorded))
}

func TestFieldsThatAServerRefusesAreLeftOutFromThenOn(t *testing.T) {
	silent := &service{objection: func(field string, _ any) (int, string) {
		if isStandard(field) {
			return 0, ""
		}
		return http.StatusUnprocessableEntity, "extra inputs are not permitted"
	}}
	standard := []string{"frequency_penalty", "presence_penalty", "top_p", "temperature", "max_tokens"}
	for name, test := range map[string]struct {
		*service
		kept []string
	}{
		"OpenAI":              {openAI(false), standard},
		"a reasoning model":   {openAI(true), []string{"max_completion_tokens"}},
		"one that names none": {silent, standard},
	} {
		t.Run(name, func(t *testing.T) {
			var notes []string
			note := func(text string) { notes = append(notes, text) }
			client, calls := scriptFor(t, Endpoint{Note: note}, nil, test.serve)
			_, err := client.Chat(t.Context(), hello)
			require.NoError(t, err)
			sent := slices.Collect(maps.Keys(test.taken))
			assert.ElementsMatch(t, append(test.kept, "model", "messages", "seed"), sent)

			before := calls.Load()
			_, err = client.Chat(t.Context(), hello)
			require.NoError(t, err)
			assert.Equal(t, before+1, calls.Load())
			require.Len(t, notes, 1)
			assert.Contains(t, notes[0], "top_k")
		})
	}
}

func TestWhatTheUserAskedForIsNeverLeftOut(t *testing.T) {
	client, _ := scriptFor(t, Endpoint{}, nil, openAI(true).serve)
	_, err := client.Chat(t.Context(), Request{Messages: hello.Messages, Temperature: 0.2, KeepsTemperature: true})
	require.ErrorContains(t, err, "--request temperature=null leaves out")

	judge := Endpoint{Fields: map[string]any{"top_k": 5}, FlagPrefix: "judge-"}
	client, _ = scriptFor(t, judge, nil, openAI(false).serve)
	_, err = client.Chat(t.Context(), hello)
	require.ErrorContains(t, err, "--judge-request top_k=null")

	server := local()
	fields := map[string]any{"top_p": 0.5, "seed": nil, "reasoning_effort": "low"}
	client, _ = scriptFor(t, Endpoint{Fields: fields}, nil, server.serve)
	_, err = client.Chat(t.Context(), hello)
	require.NoError(t, err)
	assert.Subset(t, server.taken, map[string]any{"top_p": 0.5, "reasoning_effort": "low"})
	assert.NotContains(t, server.taken, "seed")
}

func TestALimitThatIsTooLargeIsNotLeftOut(t *testing.T) {
	client, _ := scriptFor(t, Endpoint{}, nil, (&service{objection: func(field string, _ any) (int, string) {
		if field == "max_tokens" {
			return http.StatusBadRequest, `{"error": {"message": "max_tokens is too large", "param": "max_tokens"}}`
		}
		return 0, ""
	}}).serve)
	_, err := client.Chat(t.Context(), hello)
	assert.ErrorContains(t, err, "max_tokens is too large")
}

func choice(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"choices": [%s]}`, text) }
}

func TestAnUnfinishedReplyIsNoAnswer(t *testing.T) {
	for said, want := range map[string]error{
		`{"finish_reason": "length", "message": {"content": "maybe <action>commit: low</action>"}}`: ErrCutOff,
		`{"finish_reason": "length", "message": {"content": null, "reasoning_content": "hm"}}`:      ErrCutOff,
		`{"finish_reason": "content_filter", "message": {"content": ""}}`:                           ErrFiltered,
		`{"finish_reason": "stop", "message": {"content": null, "refusal": "I cannot."}}`:           ErrDeclined,
		`{"message": {"content": [{"type": "refusal", "refusal": "I cannot."}]}}`:                   ErrDeclined,
	} {
		cache, err := OpenCache(filepath.Join(t.TempDir(), "calls"))
		require.NoError(t, err)
		client, _ := script(t, cache, choice(said))
		_, err = client.Chat(t.Context(), hello)
		assert.ErrorIs(t, err, want, said)
		assert.Zero(t, cache.Made())
	}
}

func TestOfAListOnlyTheTextIsTheReply(t *testing.T) {
	client, _ := script(t, nil, choice(`{"message": {"content": [
		{"type": "thinking", "thinking": [{"type": "text", "text": "commit: low"}]},
		{"type": "text", "text": "commit: high"}]}}`))
	reply, err := client.Chat(t.Context(), hello)
	require.NoError(t, err)
	assert.Equal(t, "commit: high", reply)
}

func TestAReplyThatIsNotAcceptedIsAskedForAgainAndNotKept(t *testing.T) {
	cache, err := OpenCache(filepath.Join(t.TempDir(), "calls"))
	require.NoError(t, err)
	client, calls := script(t, cache, answer("no"), answer("no"), answer("no"), answer("no"), answer("yes"))
	_, err = client.Chat(t.Context(), hello) // As the first release did, this keeps any reply.
	require.NoError(t, err)

	errNo := errors.New("no")
	choosy := Request{Messages: hello.Messages, Attempts: 2, Accept: func(reply Reply) error {
		return map[string]error{"no": errNo}[reply.Text]
	}}
	_, err = client.Chat(t.Context(), choosy)
	require.ErrorIs(t, err, errNo)
	assert.EqualValues(t, 3, calls.Load())
	for range 2 {
		reply, err := client.Chat(t.Context(), choosy)
		require.NoError(t, err)
		assert.Equal(t, "yes", reply)
	}
	assert.EqualValues(t, 5, calls.Load())
}

func TestALongWaitIsToldOrRefused(t *testing.T) {
	waitFor := func(seconds string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", seconds)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	client, calls := script(t, nil, waitFor("3600"))
	_, err := client.Chat(t.Context(), hello)
	require.ErrorContains(t, err, "a wait of 1h0m0s, which is over --timeout")
	assert.EqualValues(t, 1, calls.Load())

	defer func(usual time.Duration) { notableWait = usual }(notableWait)
	notableWait = time.Second
	noted := ""
	client, _ = scriptFor(t, Endpoint{Note: func(text string) { noted = text }}, nil, waitFor("1"), answer("hi"))
	_, err = client.Chat(t.Context(), hello)
	require.NoError(t, err)
	assert.Equal(t, "m: 429 Too Many Requests; trying again in 1s", noted)
}

func TestABaseURLWithoutItsPathIsNamed(t *testing.T) {
	for _, handler := range []http.HandlerFunc{
		http.NotFound,
		func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"detail": "Not Found"}`, http.StatusNotFound)
		},
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
	} {
		client, _ := scriptFor(t, Endpoint{BaseURL: "/"}, nil, handler)
		_, err := client.Chat(t.Context(), hello)
		require.ErrorContains(t, err, "--base-url usually ends in /v1")
		assert.NotContains(t, err.Error(), "%!")
	}
}

func TestAServerThatRefusesTwoFieldsTogetherKeepsTheTemperature(t *testing.T) {
	var taken map[string]any
	serve := func(w http.ResponseWriter, r *http.Request) {
		taken = nil
		_ = json.NewDecoder(r.Body).Decode(&taken)
		if taken["temperature"] != nil && taken["top_p"] != nil {
			http.Error(w, "`temperature` and `top_p` cannot both be specified", http.StatusBadRequest)
			return
		}
		answer("hi")(w, r)
	}
	client, _ := scriptFor(t, Endpoint{}, nil, serve)
	_, err := client.Chat(t.Context(), Request{Messages: hello.Messages})
	require.NoError(t, err)
	assert.Contains(t, taken, "temperature")
	assert.NotContains(t, taken, "top_p")

	client, _ = scriptFor(t, Endpoint{Fields: map[string]any{"top_p": 0.9}}, nil, serve)
	_, err = client.Chat(t.Context(), Request{Messages: hello.Messages})
	assert.ErrorContains(t, err, "top_p=null")
}

func TestReasoningWithoutAnAnswerIsNotTheModelsReply(t *testing.T) {
	for message, isUnfinished := range map[string]bool{
		`{"content": null, "reasoning_content": "<action>ask: ecg</action>"}`: true,
		`{"content": "\n", "reasoning": "so"}`:                                true,
		`{"content": [{"type": "thinking"}]}`:                                 true,
		`{"content": "", "reasoning": ""}`:                                    false,
		`{"content": "hi", "reasoning": "so"}`:                                false,
	} {
		client, _ := scriptFor(t, Endpoint{}, nil, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": %s}]}`, message)
		})
		_, err := client.Chat(t.Context(), hello)
		assert.Equal(t, isUnfinished, slices.Contains(Stops, errors.Unwrap(err)), message)
	}
}
