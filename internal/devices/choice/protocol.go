package choice

import (
	"errors"
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
)

// This file has the messages that pass to and from the worker, each a line of JSON. The other
// side is python/rewardlab/_model.

// protocol changes whenever a message does. The binary and the package must agree on it.
const protocol = 2

// Source says which model to load, and the shape of its adapters.
type Source struct {
	Model           string   `json:"model"`
	Revision        string   `json:"revision"`
	TrustRemoteCode bool     `json:"trust_remote_code"`
	Dtype           string   `json:"dtype"`
	R               int      `json:"r"`
	Alpha           float64  `json:"alpha"`
	TargetModules   []string `json:"target_modules"` // none means every linear layer
}

// Findings are what a check has found out about a model.
type Findings struct {
	// Commit is the one that its name on the hub stands for. It is empty for a folder.
	Commit string `json:"commit"`
	// Corrections are for [records.Basis].
	Corrections []string `json:"corrections"`
}

// Session says what one run, or one warm start, begins from.
type Session struct {
	// Start is the folder of an adapter. Without one, the seed draws a new adapter.
	Start string `json:"start"`
	Seed  int64  `json:"seed"`
	// Checkpoint, if set, is a file that the worker saves to, and resumes from if it exists.
	Checkpoint       string `json:"checkpoint"`
	MicroBatchTokens int    `json:"micro_batch_tokens"`
}

// greeting is the first message.
type greeting struct {
	Protocol int    `json:"protocol"`
	Device   string `json:"device"`
	Threads  int    `json:"threads"`
}

// setup is the request "check", which reads only the tokenizer, or "open", which ends the last
// session and begins one whose first adapter is number 0.
type setup struct {
	Op           string   `json:"op"`
	Source       Source   `json:"source"`
	Instructions string   `json:"instructions"`
	Labels       []string `json:"labels"`
	EmptyReply   string   `json:"empty_reply"`
	Session
}

// request is about one adapter of the open session: "predict", "learn", "clone" or "save".
type request struct {
	Op      string `json:"op"`
	Adapter int    `json:"adapter"`

	Decisions   []decision `json:"decisions,omitempty"`
	Temperature float64    `json:"temperature,omitempty"`
	// GoesOn says that the last request predicted an earlier turn of the same episodes.
	GoesOn bool `json:"goes_on"`

	// The slopes of the loss: in each label's log probability, and in each decision's entropy.
	Slopes        [][]float32 `json:"slopes,omitempty"`
	EntropySlopes []float32   `json:"entropy_slopes,omitempty"`
	LearningRate  float64     `json:"learning_rate"`

	Folder string `json:"folder,omitempty"`
}

// reference stands for the adapter that the session began with.
const reference = -1

type decision struct {
	Case  string   `json:"case"`
	Reply string   `json:"reply"`
	Legal envs.Set `json:"legal"`
}

type answer struct {
	Error string `json:"error"`
	Kind  string `json:"kind"` // of the error

	Findings
	// Opening is all that the model reads before its reply, with {case} in the place of the case.
	Opening string `json:"opening"`

	Device       string      `json:"device"`
	LogProbs     [][]float32 `json:"log_probs"` // by decision and label; 0 for an illegal one
	GradientNorm float64     `json:"gradient_norm"`
	Adapter      int         `json:"adapter"`
	// Replayed says that the answer came from a checkpoint.
	Replayed bool `json:"replayed"`
}

// The errors that a caller tells apart. After any other, the worker can go on with another run.
var (
	// ErrBroken means that the worker has failed, and no run can go on.
	ErrBroken = errors.New("broken")
	// ErrStale means that a session must begin again, without its checkpoint.
	ErrStale = errors.New("stale")
)

// workerError is one of those, in words of its own.
type workerError struct {
	kind error
	text string
}

func (e workerError) Error() string { return e.text }
func (e workerError) Unwrap() error { return e.kind }

const lessMemory = "Lower policy.micro_batch_tokens, which changes no run's id; " +
	"if the weights alone do not fit, set policy.dtype: bfloat16, or take a smaller model"

func (a *answer) err() error {
	switch a.Kind {
	case "":
		return nil
	case "refusal":
		return refusal.Errorf("%s", a.Error)
	case "stale":
		return workerError{ErrStale, a.Error}
	case "diverged":
		return errDiverged(a.Error)
	case "memory":
		return workerError{ErrBroken, "the language model ran out of memory. " + lessMemory}
	default:
		return workerError{ErrBroken, "the language model failed: " + a.Error}
	}
}

func errDiverged(sign string) error {
	return fmt.Errorf("training diverged: %s; lower train.learning_rate", sign)
}
