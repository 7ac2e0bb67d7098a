// Package openenv serves a game over the OpenEnv protocol, as the PyPI package openenv
// 0.10 speaks it, with a live page at /ui.
package openenv

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/rewards"
)

// Limits bound what clients can take of the server.
type Limits struct {
	Sessions     int
	MessageBytes int64
	Idle         time.Duration
}

// Server plays a game with any number of clients.
type Server struct {
	game, toolGame *dialogue.Game
	log            *dialogue.Log
	limits         Limits
	board          *board
	// ctx is the server's life. Calls to other models run under it, since sessions share them.
	ctx      context.Context
	stop     context.CancelCauseFunc
	handlers sync.WaitGroup
	stored   atomic.Int64 // episodes, with those of earlier servers in the folder
	begun    atomic.Int64 // likewise, and with those that were not finished

	mutex  sync.Mutex
	open   int                 // sessions of both kinds
	byID   map[string]*session // those of HTTP
	latest *session            // the last that HTTP reset
}

// New returns a server that stores its finished episodes in a log.
func New(game *dialogue.Game, log *dialogue.Log, limits Limits) *Server {
	s := &Server{
		game:     game,
		toolGame: game.WithTools(),
		log:      log,
		limits:   limits,
		board:    newBoard(game, log.Store.Len()),
		byID:     map[string]*session{},
	}
	s.stored.Store(int64(log.Store.Len()))
	s.begun.Store(int64(log.Store.Len()))
	return s
}

// Serve answers on a listener until ctx ends or a reward function fails, and returns once no
// session can finish another episode.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancelCause(ctx)
	s.ctx = ctx
	s.stop = stop
	server := &http.Server{
		Handler:           s.guard(s.routes(), isLoopback(listener.Addr().String())),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       s.limits.Idle,
	}
	var background sync.WaitGroup
	background.Go(func() {
		s.expireUntilDone()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // This drops clients that will not finish their request.
		}
	})
	err := server.Serve(listener)
	stop(nil)
	background.Wait()
	s.handlers.Wait() // WebSockets, which Shutdown does not wait for
	if errors.Is(context.Cause(ctx), rewards.ErrFunction) {
		return context.Cause(ctx)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Counts returns how many episodes were finished, and how many were left unfinished.
func (s *Server) Counts() (finished, abandoned int) {
	view := s.board.snapshot()
	return view.Finished, view.Abandoned
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ws", s.serveSocket)
	api := s.api()
	for _, route := range api {
		mux.HandleFunc(route.method+" "+route.path, route.handle)
	}
	mux.HandleFunc("GET /openapi.json", s.constant(s.openAPI(api)))
	mux.HandleFunc("GET /ui", servePage)
	mux.HandleFunc("GET /ui/episodes", s.answer(s.viewOverHTTP))
	mux.HandleFunc("POST /ui/play", s.answer(s.playOverHTTP))
	mux.HandleFunc("GET /ui/{script}", serveScript)
	mux.Handle("GET /{$}", http.RedirectHandler("ui", http.StatusFound))
	return mux
}

// guard refuses the pages of other origins. On loopback it also refuses other names for
// this host, by which a page could come to share its origin.
func (s *Server) guard(next http.Handler, loopback bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handlers.Add(1)
		defer s.handlers.Done()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case loopback && !isLoopback(r.Host):
			reply(
				w,
				nil,
				refusal{
					status:  http.StatusForbidden,
					Code:    validationError,
					Message: "this server is on loopback; reach it as localhost or 127.0.0.1",
				},
			)
		case err != nil || (r.Header.Get("Origin") != "" && !strings.EqualFold(origin.Host, r.Host)):
			reply(
				w,
				nil,
				refusal{
					status:  http.StatusForbidden,
					Code:    validationError,
					Message: "pages of other origins may not use this server",
				},
			)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// admit takes one of the places for sessions. A client of HTTP may never come back, so when none
// is free it takes that of the one which has been silent longest. The caller holds the mutex.
func (s *Server) admit() (*session, error) {
	if s.open >= s.limits.Sessions {
		s.evict()
	}
	if s.open >= s.limits.Sessions {
		return nil, refuse(
			http.StatusServiceUnavailable,
			capacityReached,
			"all %d sessions are in use; close one, or raise --max-sessions",
			s.limits.Sessions,
		)
	}
	s.open++
	return &session{Server: s}, nil
}

func (s *Server) evict() {
	unattended := lo.Filter(lo.Keys(s.byID), func(id string, _ int) bool { return s.byID[id].sockets == 0 })
	if len(unattended) == 0 {
		return
	}
	oldest := lo.EarliestBy(unattended, func(id string) time.Time { return s.byID[id].lastUsed })
	s.handlers.Go(s.byID[oldest].end) // That may have to wait for a step.
	delete(s.byID, oldest)
	s.open--
}
