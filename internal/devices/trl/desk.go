package trl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// desk answers the processes of one job. Its /reset and /step are as much of OpenEnv's as the
// package reads, so that one piece of Python plays against a job and against `rewardlab serve`.
type desk struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	job  Job

	mutex   sync.Mutex
	host    Host
	open    map[string]Played // by id
	begun   int
	greeted bool
	outcome Outcome // once the job is done
}

func newDesk(ctx context.Context, stop context.CancelCauseFunc, job Job, host Host) *desk {
	return &desk{ctx: ctx, stop: stop, job: job, host: host, open: map[string]Played{}}
}

func (d *desk) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /job", route(d, d.greet))
	mux.Handle("POST /reset", route(d, d.reset))
	mux.Handle("POST /step", route(d, d.step))
	mux.Handle("POST /logged", route(d, func(m Metrics) (any, error) { return nil, d.host.Logged(m) }))
	mux.Handle("POST /saved", route(d, func(s struct{ Step int }) (any, error) { return nil, d.host.Saved(s.Step) }))
	mux.Handle("POST /failed", route(d, func(f failure) (any, error) { return nil, f }))
	mux.Handle("POST /done", route(d, d.finish))
	mux.HandleFunc("POST /lifeline", func(http.ResponseWriter, *http.Request) { <-d.ctx.Done() })
	return mux
}

// route answers one request at a time. Any error ends the job.
func route[Request any](d *desk, handle func(Request) (any, error)) http.HandlerFunc {
	answer := func(r *http.Request) (reply any, err error) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return nil, err
		}
		d.mutex.Lock()
		defer d.mutex.Unlock()
		defer func() {
			if cause := recover(); cause != nil { // A user's term or environment may panic.
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		return handle(request)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		reply, err := answer(r)
		if err != nil {
			d.stop(err)
			w.WriteHeader(http.StatusInternalServerError)
			reply = map[string]string{"detail": err.Error()}
		}
		_ = json.NewEncoder(w).Encode(reply) // This fails only if the process has gone.
	}
}

func (d *desk) greet(greeting struct{ Protocol int }) (any, error) {
	d.greeted = true
	if greeting.Protocol != protocol {
		return nil, failure{"refusal",
			"the binary and the rewardlab package are of different versions; install both from one clone"}
	}
	return d.job, nil
}

func (d *desk) finish(done Outcome) (any, error) {
	d.outcome = done
	return nil, nil
}

func (d *desk) result() (outcome Outcome, isDone bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.outcome, d.outcome.Hardware != ""
}

func (d *desk) wasGreeted() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.greeted
}

type observation struct {
	EpisodeID    string           `json:"episode_id"`
	Instructions string           `json:"instructions"`
	Text         string           `json:"text"`
	Result       *dialogue.Result `json:"result,omitempty"`
}

func observe(id string, e *dialogue.Conversation) any {
	seen := observation{EpisodeID: id, Instructions: e.Instructions(), Text: e.Prompt}
	if e.Done {
		seen.Result = new(e.Result())
	}
	return map[string]observation{"observation": seen}
}

func (d *desk) reset(ticket Ticket) (any, error) {
	episode, err := d.host.Begin(ticket)
	if err != nil {
		return nil, err
	}
	d.begun++
	id := strconv.Itoa(d.begun)
	d.open[id] = Played{Conversation: episode, Ticket: ticket}
	return observe(id, episode), nil
}

type stepRequest struct {
	EpisodeID string `json:"episode_id"`
	Action    struct {
		Message string `json:"message"`
		// Verb is set only to give up, in an episode that is cut short.
		Verb string `json:"action_type"`
	} `json:"action"`
}

func (d *desk) step(request stepRequest) (any, error) {
	played, isOpen := d.open[request.EpisodeID]
	if !isOpen {
		return nil, errors.New("TRL has moved in an episode that is not open")
	}
	move := dialogue.Read(request.Action.Message)
	played.CutOff = request.Action.Verb == dialogue.GiveUp
	if played.CutOff {
		move = dialogue.Move{Verb: dialogue.GiveUp}
	}
	if err := played.Play(d.ctx, request.Action.Message, move); err != nil {
		return nil, err
	}
	if played.Done {
		delete(d.open, request.EpisodeID)
		d.host.Finish(played)
	}
	return observe(request.EpisodeID, played.Conversation), nil
}
