package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func init() { firstWait = time.Millisecond }

func answer(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"choices": [{"message": {"role": "assistant", "content": %q}}]}`, text)
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no, "+r.Header.Get("Authorization"), code)
	}
}

// script serves its handlers in turn, and the last for ever.
func script(t *testing.T, cache *Cache, handlers ...http.HandlerFunc) (*Client, *atomic.Int64) {
	t.Helper()
	return scriptFor(t, Endpoint{}, cache, handlers...)
}

func scriptFor(t *testing.T, e Endpoint, cache *Cache, handlers ...http.HandlerFunc) (*Client, *atomic.Int64) {
	t.Helper()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(calls.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	e.BaseURL = server.URL + cmp.Or(e.BaseURL, "/v1/")
	e.Model = "m"
	e.Key = "sk-secret"
	e.Timeout = cmp.Or(e.Timeout, time.Minute)
	e.Retries = 2
	client, err := New(e, cache)
	require.NoError(t, err)
	return client, &calls
}

var hello = Request{Messages: []Message{{User, "hello"}}}

func TestAFailureIsRetriedAndIsNeverAnAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		failure http.HandlerFunc
		retried bool
	}{
		"429":     {status(429), true},
		"500":     {status(500), true},
		"503":     {status(503), true},
		"no body": {func(http.ResponseWriter, *http.Request) {}, true},
		"401":     {status(401), false},
		"no choice": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"choices": []}`)
		}, false},
		"a page": {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }, false},
		"a redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, calls := script(t, nil, test.failure)
			_, err := client.Chat(t.Context(), hello)
			require.Error(t, err)
			assert.NotContains(t, err.Error(), "sk-secret")
			want := 1
			if test.retried {
				want = 3
			}
			assert.EqualValues(t, want, calls.Load())
			if test.retried {
				client, _ = script(t, nil, test.failure, answer("hi"))
				reply, err := client.Chat(t.Context(), hello)
				require.NoError(t, err)
				assert.Equal(t, "hi", reply)
			}
		})
	}
}

// stalling is a server whose first few answers stop half-way, until their requests are given up.
type stalling struct{ stalls, calls int }

func (s *stalling) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	answer("hi")(recorder, r)
	response := recorder.Result()
	s.calls++
	if s.calls <= s.stalls {
		rest, never := io.Pipe()
		context.AfterFunc(r.Context(), func() { never.CloseWithError(r.Context().Err()) })
		response.Body = io.NopCloser(io.MultiReader(io.LimitReader(response.Body, 5), rest))
	}
	return response, nil
}

func TestATimeOutIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Its clock moves only when all else waits.
		for stalls, want := range map[int]string{2: "hi", 3: ""} {
			client, err := New(Endpoint{BaseURL: "http://localhost/v1", Timeout: time.Minute, Retries: 2}, nil)
			require.NoError(t, err)
			server := &stalling{stalls: stalls}
			client.http.HTTPClient.Transport = wholeBodies{server}
			reply, err := client.Chat(t.Context(), hello)
			assert.Equal(t, want, reply)
			assert.Equal(t, want == "", err != nil)
			assert.Equal(t, 3, server.calls)
		}
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	var refused time.Time
	client, _ := scriptFor(t, Endpoint{}, nil, func(w http.ResponseWriter, _ *http.Request) {
		refused = time.Now()
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}, func(w http.ResponseWriter, r *http.Request) {
		assert.GreaterOrEqual(t, time.Since(refused), time.Second)
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), `"temperature":0,`, "0 must not be left to the server's default")
		answer("")(w, r)
	})
	reply, err := client.Chat(t.Context(), hello)
	require.NoError(t, err)
	assert.Empty(t, reply, "an empty reply is the model's own")
}

func TestTheCacheKeepsFinishedCallsThroughATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "calls")
	sameModel := true
	ask := func(seeds ...int) (replies []string, calls int64) {
		cache, err := OpenCache(path)
		require.NoError(t, err)
		client, count := script(t, cache, answer("a\n"), status(400), answer("b"))
		client.SameModel = sameModel // Each script is another server.
		for _, seed := range seeds {
			reply, _ := client.Chat(t.Context(), Request{Messages: hello.Messages, Seed: seed})
			replies = append(replies, reply)
		}
		return replies, count.Load()
	}
	replies, calls := ask(1, 1, 2, 2)
	assert.Equal(t, []string{"a\n", "a\n", "", "b"}, replies)
	assert.EqualValues(t, 3, calls)

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text[:len(text)-3], 0o666))
	_, calls = ask(1, 2)
	assert.EqualValues(t, 1, calls)
	_, calls = ask(1, 2)
	assert.Zero(t, calls)

	sameModel = false
	_, calls = ask(1)
	assert.EqualValues(t, 1, calls, "another server's answer is not taken")
}

func TestEachGoesOnPastFailuresUntilTheyAreAllThereIs(t *testing.T) {
	failed := 0
	err := Each(t.Context(), 1, 1000, func(_ context.Context, i int) error {
		if i < 50 && i%2 == 1 {
			return nil
		}
		return errors.New("down")
	}, func(_ int, err error) {
		if err != nil {
			failed++
		}
	})
	assert.EqualError(t, err, "stopped after 8 failures in a row, the last: down")
	assert.Equal(t, 25+8, failed)
}
