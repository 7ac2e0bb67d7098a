package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/records"
)

// callFlags say how every model of a command is called.
type callFlags struct {
	timeout              time.Duration
	retries, concurrency int
	sameModel            bool
	cache                *models.Cache
	ledger               *models.Ledger
}

func (f *callFlags) add(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "the longest wait for an answer, or for a retry")
	cmd.Flags().IntVar(&f.retries, "retries", 4, "how often to repeat a request that times out, or gets 429 or 5xx")
	cmd.Flags().IntVar(&f.concurrency, "concurrency", 8, "requests at once")
	addSameModel(cmd, &f.sameModel)
}

func addSameModel(cmd *cobra.Command, flag *bool) {
	cmd.Flags().BoolVar(flag, "same-model", false, "go on with a folder, though a model's server or files have changed")
}

// withWayOn tells how to go on, if a folder was refused for a model's sake.
func withWayOn(err error) error {
	if errors.Is(err, records.ErrOtherModel) {
		return fmt.Errorf("%w. If it really is the same model, add --same-model", err)
	}
	return err
}

// callsFile holds the answers of the finished calls. Table readers skip a name with a dot.
const callsFile = ".calls.jsonl"

// requestsFile records the fields that were sent to each model.
const requestsFile = "requests.jsonl"

// open reads the calls that a folder remembers, and its record of requests.
func (f *callFlags) open(dir, requests string) error {
	err := cmp.Or(
		atLeast("timeout", f.timeout, time.Millisecond),
		atLeast("retries", f.retries, 0),
		atLeast("concurrency", f.concurrency, 1),
	)
	if err != nil {
		return err
	}
	f.ledger, err = models.OpenLedger(filepath.Join(dir, requests))
	if err != nil {
		return failed(err)
	}
	f.cache, err = models.OpenCache(filepath.Join(dir, callsFile))
	return failed(err)
}

func atLeast[Number cmp.Ordered](flag string, value, least Number) error {
	if cmp.Less(value, least) { // This refuses NaN too.
		return fmt.Errorf("--%s must be at least %v, not %v", flag, least, value)
	}
	return nil
}

// endpointFlags name one model. No host is a default.
type endpointFlags struct {
	prefix, baseURL, model, keyVariable string
	request                             []string
}

const (
	defaultKeyVariable = "OPENAI_API_KEY"
	homeVariable       = "OPENAI_BASE_URL" // names the server that the default key is for
	openAI             = "https://api.openai.com"
)

func (f *endpointFlags) add(cmd *cobra.Command, prefix, role string) {
	f.prefix = prefix
	cmd.Flags().StringVar(&f.model, prefix+"model", "", "`name` of the model that "+role)
	cmd.Flags().StringVar(
		&f.baseURL, prefix+"base-url", "", "its OpenAI-compatible server, as a `URL` like http://localhost:8000/v1",
	)
	cmd.Flags().StringVar(
		&f.keyVariable,
		prefix+"api-key-env",
		"",
		"environment `variable` that holds its key; "+defaultKeyVariable+" goes only to OpenAI, or to "+homeVariable,
	)
	cmd.Flags().StringArrayVar(
		&f.request, prefix+"request", nil, "a `FIELD=JSON` of its requests; null leaves it out; may be repeated",
	)
}

// fields reads --request. A value that is no JSON is text.
func (f endpointFlags) fields() (map[string]any, error) {
	fields := map[string]any{}
	for _, typed := range f.request {
		name, text, hasValue := strings.Cut(typed, "=")
		name = strings.TrimSpace(name)
		text = strings.TrimSpace(text)
		var value any = text
		isJSON := json.Unmarshal([]byte(text), &value) == nil
		switch {
		case !hasValue || name == "" || text == "":
			return nil, fmt.Errorf("--%srequest takes FIELD=VALUE, as in top_p=0.9 or seed=null", f.prefix)
		case slices.Contains([]string{"model", "messages", "input", "stream"}, name):
			return nil, fmt.Errorf("--%srequest: %s is rewardlab's to set", f.prefix, name)
		case !isJSON && strings.ContainsAny(text[:1], "{["):
			return nil, fmt.Errorf("--%srequest: the value of %s is not JSON; quote it for the shell", f.prefix, name)
		}
		fields[name] = value
	}
	return fields, nil
}

func (f endpointFlags) given() bool { return f.model != "" || f.baseURL != "" || len(f.request) > 0 }

// beside gives a model that has no server of its own the server and the key of the main one.
func (f endpointFlags) beside(main endpointFlags) endpointFlags {
	if f.model != "" && f.baseURL == "" {
		f.baseURL = main.baseURL
		f.keyVariable = cmp.Or(f.keyVariable, main.keyVariable)
	}
	return f
}

// key is empty unless the user has named its variable, or the server is the one that it is for.
func (f endpointFlags) key() (string, error) {
	if f.keyVariable == "" {
		isHome := origin(f.baseURL) == origin(cmp.Or(os.Getenv(homeVariable), openAI))
		return lo.Ternary(isHome, os.Getenv(defaultKeyVariable), ""), nil
	}
	key := os.Getenv(f.keyVariable)
	if key == "" {
		// The flag's value is not shown, in case it is the key itself.
		return "", fmt.Errorf("--%sapi-key-env must name an environment variable that is set", f.prefix)
	}
	return key, nil
}

// origin returns a URL's scheme, host and port. It returns any other text as it is.
func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	return fmt.Sprintln(parsed.Scheme, strings.ToLower(parsed.Hostname()), port)
}

func (f endpointFlags) client(calls *callFlags) (*models.Client, error) {
	if f.model == "" || f.baseURL == "" {
		return nil, fmt.Errorf("give both --%sbase-url and --%[1]smodel; there is no default server", f.prefix)
	}
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	fields, err := f.fields()
	if err != nil {
		return nil, err
	}
	client, err := models.New(models.Endpoint{
		BaseURL:    f.baseURL,
		Model:      f.model,
		Key:        key,
		Timeout:    calls.timeout,
		Retries:    calls.retries,
		Fields:     fields,
		SameModel:  calls.sameModel,
		FlagPrefix: f.prefix,
		Note:       func(text string) { note("note: %s", text) },
		Ledger:     calls.ledger,
	}, calls.cache)
	if err != nil {
		return nil, fmt.Errorf("--%sbase-url: %w", f.prefix, err)
	}
	return client, nil
}
