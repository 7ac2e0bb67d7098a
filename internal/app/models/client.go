// Package models calls language models behind OpenAI-compatible servers. A call that has
// finished is never made twice, and one that fails is an error, never an answer.
package models

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/digest"
)

// Endpoint is a model on a server.
type Endpoint struct {
	BaseURL, Model string
	Key            string        // optional
	Timeout        time.Duration // of one attempt, and of the wait before the next
	Retries        int
	// Fields go into each request, in place of any of ours. A nil one leaves its field out.
	Fields map[string]any
	// SameModel lets the answers that other servers gave under this model's name stand for its own.
	SameModel bool

	// FlagPrefix is that of the model's flags, as in "judge-", so that a message can name them.
	FlagPrefix string
	// Note, if set, is told what the user should know while the calls go on.
	Note func(string)
	// Ledger, if set, records the fields that the server has taken.
	Ledger *Ledger
}

// Server is a digest of the URL, which may be private.
func (e Endpoint) Server() string { return digest.Of(strings.TrimRight(e.BaseURL, "/")) }

// Client calls one model. It is safe for concurrent use.
type Client struct {
	Endpoint
	http  *retryablehttp.Client
	cache *Cache

	mutex sync.Mutex
	// refused holds the fields of ours that the server does not take. It is nil until one
	// request has been answered.
	refused []string
}

// New checks an endpoint, and returns its client.
func New(e Endpoint, cache *Cache) (*Client, error) {
	address, err := url.Parse(e.BaseURL)
	switch {
	case err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "":
		return nil, errors.New("the server's URL must be like http://localhost:8000/v1")
	case address.User != nil || address.RawQuery != "":
		return nil, errors.New("the server's URL must hold no password or query; give a key in the environment")
	}
	if e.Note == nil {
		e.Note = func(string) {}
	}
	return &Client{Endpoint: e, http: e.retryingClient(), cache: cache}, nil
}

// cacheKey names a call. Without fields of the user's it is the same as in every release.
func (c *Client) cacheKey(kind string, request any) []any {
	key := []any{kind, c.Model, request}
	if len(c.Fields) > 0 {
		return append(key, c.Fields)
	}
	return key
}

// withUsersFields returns the body of a request.
func (c *Client) withUsersFields(ours map[string]any) map[string]any {
	return lo.OmitBy(lo.Assign(ours, c.Fields), func(_ string, value any) bool { return value == nil })
}

// Embed returns a text's embedding.
func (c *Client) Embed(ctx context.Context, text string) ([]float32, error) {
	isWhole := func(embedding []float32) bool { return len(embedding) > 0 }
	return cached(c, c.cacheKey("embed", text), isWhole, func() ([]float32, error) {
		var response struct {
			Data []struct {
				Embedding []float32 `json:"embedding"`
			} `json:"data"`
		}
		body := c.withUsersFields(map[string]any{"model": c.Model, "input": []string{text}})
		switch err := c.post(ctx, "/embeddings", body, &response); {
		case err != nil:
			return nil, c.failure(ctx, err)
		case len(response.Data) != 1 || !isWhole(response.Data[0].Embedding):
			return nil, fmt.Errorf("%s: the server's response has no embedding", c.Model)
		}
		return response.Data[0].Embedding, nil
	})
}
