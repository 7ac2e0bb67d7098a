package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// firstWait doubles with each retry, unless the server says how long to wait.
var firstWait = 500 * time.Millisecond

// notableWait is the shortest wait for a retry that the user is told of.
var notableWait = 10 * time.Second

const maxResponseBytes = 64 << 20

func (e Endpoint) retryingClient() *retryablehttp.Client {
	retrying := retryablehttp.NewClient()
	retrying.Logger = nil
	retrying.RetryMax = e.Retries
	retrying.RetryWaitMin = firstWait
	retrying.CheckRetry = e.shouldRetry
	retrying.Backoff = e.backOff
	retrying.ErrorHandler = retryablehttp.PassthroughErrorHandler
	retrying.HTTPClient.Timeout = e.Timeout
	retrying.HTTPClient.Transport = wholeBodies{retrying.HTTPClient.Transport}
	retrying.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return retrying
}

func (e Endpoint) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	askedFor := retryablehttp.DefaultBackoff(0, 0, 0, response) // With no wait of our own, that is Retry-After.
	if askedFor > e.Timeout {
		return false, fmt.Errorf("%s, and the server asks for a wait of %v, which is over --timeout",
			response.Status, askedFor.Round(time.Second))
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

func (e Endpoint) backOff(least, most time.Duration, attempt int, response *http.Response) time.Duration {
	wait := retryablehttp.DefaultBackoff(least, most, attempt, response)
	if wait >= notableWait && response != nil {
		e.Note(fmt.Sprintf("%s: %s; trying again in %v", e.Model, response.Status, wait.Round(time.Second)))
	}
	return wait
}

// wholeBodies reads a response within its attempt, so that one that is cut off, or has no
// body at all, is tried again.
type wholeBodies struct{ http.RoundTripper }

func (t wholeBodies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	err = errors.Join(err, response.Body.Close())
	if err == nil && len(body) == 0 && response.StatusCode == http.StatusOK {
		err = errors.New("the server's response is empty")
	}
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// post sends a request to a route under the base URL, and decodes the answer.
func (c *Client) post(ctx context.Context, route string, body map[string]any, into any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	url := strings.TrimSuffix(c.BaseURL, "/") + route
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, url, encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // The body is in memory.
	answer, _ := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound, response.StatusCode == http.StatusMethodNotAllowed:
		return fmt.Errorf("%s at %s%s: %w", response.Status, url, c.hintAtPath(), readRejection(response, answer))
	case c.Key == "" && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden):
		return fmt.Errorf("%s (no key was sent; --%sapi-key-env names the variable that has one): %w",
			response.Status, c.FlagPrefix, readRejection(response, answer))
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %w", response.Status, readRejection(response, answer))
	case json.Unmarshal(answer, into) != nil:
		return fmt.Errorf("%s does not answer as OpenAI's API does%s: %s", url, c.hintAtPath(), answer)
	default:
		return nil
	}
}

func (c *Client) hintAtPath() string {
	if strings.HasSuffix(strings.TrimSuffix(c.BaseURL, "/"), "/v1") {
		return ""
	}
	return fmt.Sprintf(" (--%sbase-url usually ends in /v1)", c.FlagPrefix)
}

// rejection is what a server has said of a request that it did not answer.
type rejection struct {
	Message string `json:"message"`
	Param   string `json:"param"` // the field at fault, if it says
	status  int
}

func (r rejection) Error() string { return r.Message }

// readRejection takes a body that is not OpenAI's error object as the message itself.
func readRejection(response *http.Response, body []byte) rejection {
	var said struct {
		Error rejection `json:"error"`
	}
	if json.Unmarshal(body, &said) != nil || said.Error.Message == "" {
		said.Error = rejection{Message: string(body)}
	}
	said.Error.status = response.StatusCode
	return said.Error
}

// failure is short, and free of the key, which a server may echo: errors are stored.
func (c *Client) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	text := err.Error()
	if c.Key != "" {
		text = strings.ReplaceAll(text, c.Key, "[key]")
	}
	return fmt.Errorf("%s: %.500s", c.Model, strings.Join(strings.Fields(text), " "))
}
