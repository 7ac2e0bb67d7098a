package openenv

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var roomy = Limits{Sessions: 200, MessageBytes: 4096, Idle: time.Minute}

type fixture struct {
	*Server
	t        *testing.T
	url, dir string
	stop     func()
}

func serve(t *testing.T, limits Limits) *fixture {
	t.Helper()
	task, err := oracles.NewTask(envtest.Named(t, "titration"))
	require.NoError(t, err)
	reward, err := rewards.Settings{
		"outcome":          {Weight: rewards.Flat(1)},
		"information_gain": {Weight: rewards.Flat(0.5)},
	}.Build(
		task,
	)
	require.NoError(t, err)
	game := dialogue.NewGame(task, reward, 0.03)
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	ctx, log, err := game.OpenLog(ctx, dialogue.LogOptions{
		Dir:      dir,
		Arm:      "served",
		Device:   results.Served,
		Settings: map[string]any{},
	})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	f := &fixture{Server: New(game, log, limits), t: t, url: "http://" + listener.Addr().String(), dir: dir}
	ended := make(chan error)
	go func() { ended <- f.Serve(ctx, listener) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-ended)
		assert.NoError(t, log.Close())
		http.DefaultClient.CloseIdleConnections()
	})
	t.Cleanup(f.stop)
	return f
}

type client struct {
	*websocket.Conn
	t *testing.T
}

func (f *fixture) dial() client {
	socket, _, err := websocket.Dial(f.t.Context(), f.url+"/ws", nil)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = socket.CloseNow() })
	return client{socket, f.t}
}

type received struct {
	Type string
	Data struct {
		stepResult
		refusal
	}
}

func (c client) read() (answer received) {
	assert.NoError(c.t, wsjson.Read(context.Background(), c.Conn, &answer))
	return answer
}

// dismissal reads an error, after which the server must close the connection.
func (c client) dismissal() refusal {
	why := c.read().Data.refusal
	_, _, err := c.Read(context.Background())
	assert.Positive(c.t, websocket.CloseStatus(err))
	return why
}

func (c client) send(format string, args ...any) received {
	assert.NoError(c.t, c.Write(context.Background(), websocket.MessageText, fmt.Appendf(nil, format, args...)))
	return c.read()
}

func (f *fixture) request(method, path, body string, headers ...string) (int, map[string]any) {
	r, err := http.NewRequest(method, f.url+path, strings.NewReader(body))
	require.NoError(f.t, err)
	if len(headers) > 0 {
		r.Header.Set(headers[0], headers[1])
		if headers[0] == "Host" {
			r.Host = headers[1]
		}
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(f.t, err)
	var data map[string]any
	require.NoError(f.t, json.NewDecoder(response.Body).Decode(&data))
	require.NoError(f.t, response.Body.Close())
	return response.StatusCode, data
}

func (f *fixture) requireIdle() {
	require.Eventually(f.t, func() bool {
		_, view := f.request("GET", "/ui/episodes", "")
		return view["sessions"] == 0.0 && view["live"] == nil
	}, 20*time.Second, 5*time.Millisecond)
}

func TestTwoHundredSessionsAtOnceLoseAndMixNothing(t *testing.T) {
	const (
		sessions = 200
		episodes = 3
	)
	f := serve(t, roomy)
	clients := make([]client, sessions)
	for i := range clients {
		clients[i] = f.dial()
		clients[i].send(`{"type": "state"}`)
	}
	assert.Equal(t, capacityReached, f.dial().dismissal().Code)

	var players sync.WaitGroup
	for i, c := range clients {
		players.Go(func() {
			for n := range episodes {
				seed := int64(n*sessions + i)
				twin := f.game.Start(seed, envs.All)
				total := 0.0
				c.send(`{"type": "reset", "data": {"seed": %d, "episode_id": "same for all", "update": %d}}`, seed, n)
				for !twin.Done {
					reply := fmt.Sprintf("<think>%d</think>%s", seed, twin.Write(twin.Move(twin.OracleAction())))
					assert.NoError(t, twin.Play(t.Context(), reply, dialogue.Read(reply)))
					step := c.send(`{"type": "step", "data": {"message": %q}}`, reply).Data
					assert.Equal(t, twin.Prompt, step.Observation.Text)
					assert.Equal(t, twin.Done, step.Observation.Result != nil)
					total += *step.Reward
				}
				assert.InDelta(t, *twin.Result().Reward, total, 1e-12)
			}
		})
	}
	for range 20 {
		f.request("GET", "/ui/episodes", "")
	}
	players.Wait()
	f.stop()

	seeds := map[int64]int{}
	for row, err := range results.Read[results.Episode](f.dir) {
		require.NoError(t, err)
		require.Equal(t, f.game.Task.Ideal(f.game.Draw(row.Seed, envs.All)).Value, row.Value)
		seeds[row.Seed]++
	}
	for row, err := range results.Read[results.Turn](f.dir) {
		require.NoError(t, err)
		require.Contains(t, row.Reply, fmt.Sprintf(">%d<", row.Seed))
	}
	status, err := records.ReadStatus(f.dir)
	require.NoError(t, err)
	assert.Len(t, seeds, sessions*episodes)
	assert.Equal(t, records.Counts{Done: sessions * episodes}, status.Counts)
}

func TestDroppedConnectionsLeakNothing(t *testing.T) {
	f := serve(t, Limits{Sessions: 20, MessageBytes: 4096, Idle: time.Minute})
	f.requireIdle()
	before := goleak.IgnoreCurrent()
	for range 5 {
		for i := range 20 {
			c := f.dial()
			c.send(`{"type": "reset"}`)
			if i%2 == 0 { // without waiting for the answer
				require.NoError(
					t,
					c.Write(
						t.Context(),
						websocket.MessageText,
						[]byte(`{"type": "step", "data": {"message": "ask: chf"}}`),
					),
				)
			}
			require.NoError(t, c.CloseNow())
		}
		f.requireIdle()
	}
	goleak.VerifyNone(t, before)
	finished, abandoned := f.Counts()
	assert.Equal(t, [2]int{0, 100}, [2]int{finished, abandoned})
}

func TestBadMessagesGetAPenaltyOrAnError(t *testing.T) {
	c := serve(t, roomy).dial()
	assert.Equal(t, sessionError, c.send(`{"type": "step", "data": {}}`).Data.Code)
	c.send(`{"type": "reset", "data": {"seed": 1, "group": "high", "unheard_of": true}}`)
	for message, code := range map[string]string{
		`{"type": `:                       invalidJSON,
		`[]`:                              validationError,
		`{"type": "dance"}`:               unknownType,
		`{"type": "step"}`:                validationError,
		`{"type": "step", "data": "ask"}`: validationError,
		`{"type": "reset", "data": {"seed": -1}}`:      validationError,
		`{"type": "reset", "data": {"seed": 1.5}}`:     validationError,
		`{"type": "reset", "data": {"group": "hihg"}}`: validationError,
	} {
		assert.Equal(t, code, c.send("%s", message).Data.Code, message)
	}
	for i, test := range [][2]string{
		{`{"action_type": "ask", "query": "chf", "metadata": {}}`, ""},
		{`{"action_type": "ask", "query": "chf"}`, "repeated"},
		{`{"action_type": "ask", "query": "mri"}`, "unknown"},
		{`{}`, "malformed"},
		{`{"action_type": ["ask"]}`, "malformed"},
		{`{"message": null}`, "malformed"},
	} {
		seen := c.send(`{"type": "step", "data": %s}`, test[0]).Data.Observation
		assert.EqualValues(t, test[1], seen.Fault, test[0])
		assert.Equal(t, -0.03, *seen.Terms["outcome"])
		assert.Equal(t, i+1, seen.StepCount, "an error costs no turn")
	}
	assert.Equal(
		t, "high", c.send(`{"type": "step", "data": {"action_type": "give_up"}}`).Data.Observation.Result.Group,
	)
	assert.Equal(t, sessionError, c.send(`{"type": "step", "data": {}}`).Data.Code)
}

func TestNothingShowsTheHiddenStateBeforeTheEnd(t *testing.T) {
	f := serve(t, roomy)
	_, first := f.request("POST", "/reset", `{"episode_id": "a"}`)
	_, second := f.request("POST", "/step", `{"action": {"message": "ask: chf"}}`)
	_, state := f.request("GET", "/state?episode_id=a", "")
	_, page := f.request("GET", "/ui/episodes", "")
	assert.NotRegexp(t, `clot_(low|mod|high)|seed`, fmt.Sprint(first, second, state, page))
	_, last := f.request("POST", "/step", `{"episode_id": "a", "action": {"action_type": "commit", "query": "low"}}`)
	assert.Regexp(t, `state:clot_(low|mod|high)`, fmt.Sprint(last))
	f.requireIdle()
}

func TestLimits(t *testing.T) {
	f := serve(t, Limits{Sessions: 1, MessageBytes: 100, Idle: time.Minute})
	large := fmt.Sprintf(`{"type": "state", "data": "%0200d"}`, 0)
	c := f.dial()
	require.NoError(t, c.Write(t.Context(), websocket.MessageText, []byte(large)))
	_, _, err := c.Read(t.Context())
	assert.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
	f.requireIdle()
	for _, test := range []struct {
		path, body string
		status     int
	}{
		{"/reset", large, 413},
		{"/reset", "{", 400},
		{"/step", `{"action": {}}`, 409},
		{"/reset", `{"episode_id": "a"}`, 200},
		{"/reset", `{"episode_id": "a"}`, 200},
		{"/step", `{}`, 422},
	} {
		status, _ := f.request("POST", test.path, test.body)
		assert.Equal(t, test.status, status, test)
	}

	f = serve(t, Limits{Sessions: 2, MessageBytes: 100, Idle: 200 * time.Millisecond})
	f.request("POST", "/reset", "")
	assert.Contains(t, f.dial().dismissal().Message, "idle")
	f.requireIdle()
}

func TestPingsAreAnsweredWhileAStepWaits(t *testing.T) {
	f := serve(t, roomy)
	waiting := make(chan struct{})
	pinged := make(chan struct{})
	f.game.Voice = func(context.Context, dialogue.Answer) (string, error) {
		close(waiting)
		<-pinged
		return "At last.", nil
	}
	c := f.dial()
	c.send(`{"type": "reset"}`)
	go func() {
		defer close(pinged)
		<-waiting
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		assert.NoError(t, c.Ping(ctx))
	}()
	assert.Equal(t, "At last.", c.send(`{"type": "step", "data": {"message": "ask: chf"}}`).Data.Observation.Text)
	require.NoError(t, c.Write(t.Context(), websocket.MessageText, []byte(`{"type": "close"}`)))
	_, _, err := c.Read(t.Context())
	assert.Equal(t, websocket.StatusNormalClosure, websocket.CloseStatus(err))
}

func TestOtherOriginsAreRefused(t *testing.T) {
	f := serve(t, roomy)
	for _, header := range [][]string{
		{"Origin", "http://other.example"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"},
		{"Host", "other.example"},
	} {
		for path, method := range map[string]string{"/ws": "GET", "/reset": "POST", "/ui/episodes": "GET"} {
			status, _ := f.request(method, path, "", header...)
			assert.Equal(t, http.StatusForbidden, status, "%v %s", header, path)
		}
	}
	status, _ := f.request("POST", "/reset", "", "Origin", f.url)
	assert.Equal(t, http.StatusOK, status)
}

func TestAnEpisodeThatHTTPHasLeftGivesUpItsPlace(t *testing.T) {
	f := serve(t, Limits{Sessions: 2, MessageBytes: 200, Idle: time.Minute})
	stepIn := func(id string) int {
		status, _ := f.request("POST", "/step", fmt.Sprintf(`{"action": {}, "episode_id": %q}`, id))
		return status
	}
	f.request("POST", "/reset", `{"episode_id": "busy"}`)
	f.request("POST", "/reset", `{"episode_id": "left"}`)
	require.Equal(t, 200, stepIn("busy"))
	status, _ := f.request("POST", "/reset", `{"episode_id": "new"}`)
	require.Equal(t, 200, status)
	assert.Equal(t, []int{409, 200, 200}, []int{stepIn("left"), stepIn("busy"), stepIn("new")})

	for _, want := range []bool{true, false} {
		_, said := f.request("POST", "/close", `{"episode_id": "busy"}`)
		assert.Equal(t, want, said["closed"])
	}
	f.request("POST", "/close", "")
	f.requireIdle()
}

func TestAStepOverHTTPSaysWhereItsActionGoes(t *testing.T) {
	f := serve(t, roomy)
	f.request("POST", "/reset", "")
	status, said := f.request("POST", "/step", `{"action_type": "ask", "query": "htn"}`)
	assert.Equal(t, 422, status)
	assert.Contains(t, said["detail"], `{"action": {"action_type"`)
}

func TestMCPPlaysAnEpisodeWithTools(t *testing.T) {
	f := serve(t, roomy)
	call := func(method, params string) string {
		status, said := f.request("POST", "/mcp",
			fmt.Sprintf(`{"jsonrpc": "2.0", "id": 7, "method": %q, "params": %s}`, method, params))
		require.Equal(t, 200, status)
		require.InDelta(t, 7, said["id"], 0)
		text, err := json.Marshal(said)
		require.NoError(t, err)
		return string(text)
	}
	assert.Regexp(t, `"name":"new_case".*"prior_clot".*"name":"ask".*"name":"give_up"|"name":"commit"`,
		call("tools/list", "{}"))
	assert.Contains(t, call("tools/call", `{"name": "ask"}`), `"isError":true`)
	assert.Contains(t, call("tools/call", `{"name": "new_case", "arguments": {"seed": 3}}`), "Call exactly one tool")
	assert.Contains(t, call("tools/call", `{"name": "ask", "arguments": {"query": "x"}}`), `"fault":"unknown"`)
	assert.Contains(t, call("tools/call", `{"name": "commit", "arguments": {"query": "low"}}`), `"done":true`)
	assert.Contains(t, call("tools/call", `{"name": "dance"}`), `"code":-32602`)
	assert.Contains(t, call("tools/call", `{"name": "ask", "session_id": "none"}`), `"code":-32602`)
	assert.Contains(t, call("prompts/list", "{}"), `"code":-32601`)
	finished, _ := f.Counts()
	assert.Equal(t, 1, finished)
}

func TestAPersonIsToldNothingOfTheOracleUntilTheEnd(t *testing.T) {
	f := serve(t, roomy)
	const asks, commits = `{"action_type": "ask", "query": "chf"}`, `{"action_type": "commit", "query": "high"}`

	play := func(fields string) (int, map[string]any) {
		return f.request("POST", "/ui/play", fmt.Sprintf(`{"game": %q, %s}`, f.board.snapshot().Game, fields))
	}

	status, view := play(`"seed": "1", "moves": [` + asks + `]`)
	require.Equal(t, http.StatusOK, status)
	assert.Len(t, view["dialogue"], 3)
	assert.Nil(t, view["review"])

	_, view = play(`"seed": "1", "moves": [` + asks + `,` + commits + `]`)
	assert.Contains(t, view["review"], "oracle")
	finished, abandoned := f.Counts()
	assert.Zero(t, finished+abandoned+f.log.Store.Len())

	for body, cause := range map[string]string{
		`"moves": []`:                  "must say which case",
		`"seed": "1", "game": "other"`: "another environment",
		`"seed": "1", "group": "up"`:   "unknown group",
		`"seed": "1", "moves": [` + commits + `,` + commits + `]`: "the episode is over",
	} {
		status, view = play(body)
		assert.Equal(t, http.StatusUnprocessableEntity, status)
		assert.Contains(t, view["detail"], cause)
	}
}

func TestMCPClientsWithoutASessionKeepTheirEpisodesApart(t *testing.T) {
	f := serve(t, roomy)
	call := func(tool, arguments string) string {
		_, said := f.request("POST", "/mcp", fmt.Sprintf(
			`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`,
			tool, arguments))
		text, err := json.Marshal(said)
		require.NoError(t, err)
		return string(text)
	}
	call("new_case", `{"seed": 1, "episode_id": "a"}`)
	call("new_case", `{"seed": 2, "episode_id": "b"}`)
	assert.Contains(t, call("commit", `{"query": "low"}`), "2 episodes without a session are under way")
	assert.Contains(t, call("commit", `{"query": "low", "episode_id": "c"}`), "there is no such episode")
	assert.Contains(t, call("commit", `{"query": "low", "episode_id": "a"}`), `"seed":1,`)
	assert.Contains(t, call("commit", `{"query": "low"}`), `"seed":2,`)
	finished, abandoned := f.Counts()
	assert.Equal(t, [2]int{2, 0}, [2]int{finished, abandoned})
}
