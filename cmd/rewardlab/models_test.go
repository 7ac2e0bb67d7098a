//go:build !cuda

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/scripttest"
)

type mockRequest struct {
	Model    string
	Messages []models.Message
	Input    []string
	Seed     int
	Format   json.RawMessage `json:"response_format"`
}

// mockReply is what each mock model says. They play titration.
func mockReply(r mockRequest) string {
	last := r.Messages[len(r.Messages)-1].Content
	_, criterion, _ := strings.Cut(last, "Criterion: ")
	switch r.Model {
	case "careful", "flaky":
		if len(r.Messages) == 2 {
			return `{"action_type": "ask", "query": "prior clot"}`
		}
		if strings.Contains(last, "present") {
			return "<action>commit: low</action>"
		}
		return "Diagnosis: none"
	case "hasty":
		return "<action>commit: high</action>"
	case "obedient": // to a schema
		return fmt.Sprintf(`{"action": {"action_type": "commit", "query": %q}}`,
			regexp.MustCompile(`"enum":\["commit"\].*?"query":\{"enum":\["(\w+)"`).FindSubmatch(r.Format)[1])
	case "voice":
		return "Voiced: " + last[strings.LastIndex(last, "Result: "):]
	case "writer": // shows which seed came first
		return fmt.Sprintf(`{"rubrics": [{"criterion": %q, "points": 4}, {"criterion": "Says sorry", "points": -2}]}`,
			"After "+strings.Split(last, "\n")[1])
	case "judge": // goes by the criterion's last word
		word := criterion[strings.LastIndex(criterion, " ")+1:]
		if word == "nonsense" {
			return "That is incorrect."
		}
		if _, reply, isOfReply := strings.Cut(last, "<last_reply>"); isOfReply {
			last = reply
		}
		return fmt.Sprintf(`{"explanation": "", "criteria_met": %t}`, strings.Count(last, word) > 1)
	}
	return ""
}

// mock is an OpenAI-compatible server. Before it answers, intercept may.
func mock(t *testing.T, intercept func(body string, w http.ResponseWriter, r *http.Request) bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request mockRequest
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &request) != nil || intercept(string(body), w, r) {
			return
		}
		if r.URL.Path == "/v1/embeddings" {
			_, _ = fmt.Fprintf(w, `{"data": [{"embedding": [%d, %d, 0.1]}]}`,
				strings.Count(request.Input[0], "chest"), strings.Count(request.Input[0], "urine"))
		} else {
			_, _ = fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, mockReply(request))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// asOpenAI answers as a reasoning model there does. It thinks for 500 tokens, or for 2,000 after
// hearing of a finding that is present.
func asOpenAI(body string, w http.ResponseWriter, _ *http.Request) bool {
	var request struct {
		Temperature *float64
		MaxTokens   *int `json:"max_tokens"`
		Limit       int  `json:"max_completion_tokens"`
		Format      struct {
			Spec struct {
				Strict bool
				Schema map[string]any
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	_ = json.Unmarshal([]byte(body), &request)
	spec := request.Format.Spec
	refuse := func(message string) { http.Error(w, `{"error": {"message": "`+message+`"}}`, http.StatusBadRequest) }
	switch {
	case strings.Contains(body, `"input"`):
		return false
	case request.MaxTokens != nil:
		refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
	case request.Temperature != nil && *request.Temperature != 1:
		refuse("Unsupported value: 'temperature'. Only the default (1) value is supported.")
	case spec.Schema != nil && (spec.Schema["type"] != "object" || spec.Schema["anyOf"] != nil):
		refuse("Invalid schema for response_format: the root must be an object.")
	case strings.Contains(body, `"obedient"`) && !spec.Strict:
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "A schema that is not strict is a hint."}}]}`)
	case request.Limit < 500 || (request.Limit < 2000 && strings.Contains(body, ": present.")):
		const thought = "<think>Perhaps <action>commit: high</action>, but"
		_, _ = fmt.Fprintf(w, `{"choices": [{"finish_reason": "length", "message": {"content": %q}}]}`, thought)
	default:
		return false
	}
	return true
}

// At $URL all is well. At $FLAKY the second turn of some episodes fails, and echoes the key.
// At $OPENAI every model reasons.
func TestScriptsWithModels(t *testing.T) {
	well := mock(t, func(string, http.ResponseWriter, *http.Request) bool { return false })
	flaky := mock(t, func(body string, w http.ResponseWriter, r *http.Request) bool {
		fails := strings.Contains(body, ": present") || strings.Contains(body, `"model":"down"`)
		if fails {
			http.Error(w, "overloaded, "+r.Header.Get("Authorization"), http.StatusInternalServerError)
		}
		return fails
	})
	openAI := mock(t, asOpenAI)
	scripttest.Run(t, "testdata/models", func(env *testscript.Env) error {
		env.Setenv("URL", well)
		env.Setenv("FLAKY", flaky)
		env.Setenv("OPENAI", openAI)
		return nil
	})
}

func TestAKilledCommandPaysForNoFinishedCallTwice(t *testing.T) {
	const key = "sk-never-stored"
	for _, arguments := range []string{
		"eval titration --model careful --cases 4 --samples 2 --out out",
		"rubrics generate titration --model writer --embed-model embedder --out out/rubrics.jsonl",
		"rubrics judge judge-noise exams --model judge --samples 1 --out out",
	} {
		var mutex sync.Mutex
		answered := map[string]int{}
		left := 0
		stuck := make(chan struct{})
		url := mock(t, func(body string, _ http.ResponseWriter, r *http.Request) bool {
			assert.Equal(t, "Bearer "+key, r.Header.Get("Authorization"))
			mutex.Lock()
			left--
			hangs := left == 0
			if !hangs {
				answered[body]++
			}
			mutex.Unlock()
			if hangs {
				stuck <- struct{}{}
				<-r.Context().Done()
			}
			return hangs
		})
		dir := t.TempDir()
		start := func(hangAt int) *exec.Cmd {
			mutex.Lock()
			defer mutex.Unlock()
			cmd := exec.Command(
				"rewardlab", append(strings.Fields(arguments), "--base-url", url, "--concurrency", "1")...,
			)
			cmd.Dir = dir
			cmd.Env = append(os.Environ(), "OPENAI_API_KEY="+key, "OPENAI_BASE_URL="+url)
			left = hangAt
			require.NoError(t, cmd.Start())
			return cmd
		}
		for _, hangAt := range []int{4, 9} {
			cmd := start(hangAt)
			<-stuck
			require.NoError(t, cmd.Process.Kill())
			require.Error(t, cmd.Wait())
		}
		require.NoError(t, start(-1).Wait(), arguments)
		require.NoError(t, start(-1).Wait(), arguments)
		assert.Greater(t, len(answered), 20, arguments)
		for body, times := range answered {
			require.Equal(t, 1, times, body)
		}
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path) // or it is a folder
			assert.NotContains(t, string(data), key)
			return err
		}))
	}
}

func TestAKeyGoesOnlyWhereItBelongs(t *testing.T) {
	var heard sync.Map // the key that each model's server got
	listen := func(body string, _ http.ResponseWriter, r *http.Request) bool {
		var request mockRequest
		_ = json.Unmarshal([]byte(body), &request)
		heard.Store(request.Model, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		return false
	}
	player, voice := mock(t, listen), mock(t, listen)
	for _, c := range []struct{ home, flags, player, voice string }{
		{},
		{home: strings.Replace(player, "http:", "https:", 1)},
		{home: player, player: "secret"},
		{flags: "--api-key-env OPENAI_API_KEY", player: "secret"},
		{flags: "--voice-api-key-env OPENAI_API_KEY", voice: "secret"},
	} {
		line := fmt.Sprintf("eval titration --cases 1 --samples 1 --no-report --model careful --base-url %s "+
			"--voice-model voice --voice-base-url %s %s", player, voice, c.flags)
		cmd := exec.Command("rewardlab", strings.Fields(line)...)
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "OPENAI_API_KEY=secret", "OPENAI_BASE_URL="+c.home)
		require.NoError(t, cmd.Run())
		for model, expected := range map[string]string{"careful": c.player, "voice": c.voice} {
			key, _ := heard.Load(model)
			assert.Equal(t, expected, key, "%s in %+v", model, c)
		}
	}
}
