// Package trl has TRL train a language model that writes its moves as text. A job is one Python
// process, or a launcher's several. They play their episodes against a server on loopback, which
// lasts as long as the job. The other side is python/rewardlab/_trl.
package trl

import (
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// protocol changes whenever a message does. The binary and the package must agree on it.
const protocol = 2

// The kinds of job.
const (
	Check = "check" // refuses what cannot be trained, and loads no weights
	Teach = "teach" // fine-tunes on conversations
	Train = "train" // makes a run's updates and evaluations
)

// Job says what the processes are to do.
type Job struct {
	Kind   string        `json:"kind"`
	Source choice.Source `json:"source"`
	// Options are arguments of TRL's GRPOConfig or, to teach, of its SFTConfig.
	Options map[string]any `json:"options"`
	// Batch is the number of episodes in an update, or of conversations in a step.
	Batch int `json:"batch"`

	// Device is PyTorch's: cpu, cuda or cuda:N. Threads are shared among the processes.
	Device  string `json:"device"`
	Threads int    `json:"threads"`
	// Launch, if set, is the command that starts the processes.
	Launch []string `json:"launch"`

	// Folder takes the log, the checkpoints and, at the end, the folder "adapter".
	Folder string `json:"folder"`
	// Start, if set, is the folder of the adapter to begin from.
	Start string `json:"start"`
	// ResumeStep, unless 0, is the optimiser step of the checkpoint to go on from.
	ResumeStep int `json:"resume_step"`

	// These are for teaching. A conversation has each turn's prompt, and then its reply.
	Instructions  string     `json:"instructions,omitempty"`
	Conversations [][]string `json:"conversations,omitempty"`

	// These are for training. Rewards has the label of each term that TRL is to weight itself,
	// and is empty if it gets their sum.
	Updates      int      `json:"updates"`
	Rewards      []string `json:"rewards"`
	EvalEvery    int      `json:"eval_every"`
	EvalEpisodes int      `json:"eval_episodes"`
}

// Outcome is what a job has to tell once it is done. Only a check has findings.
type Outcome struct {
	Hardware string `json:"hardware"`
	choice.Findings
}

// Ticket names the case of an episode.
type Ticket struct {
	// Seed counts the run's training cases or, in an evaluation, that evaluation's episodes.
	Seed       int  `json:"seed"`
	Evaluation bool `json:"evaluation"`
	Update     int  `json:"update"`
}

// Played is an episode that is done.
type Played struct {
	*dialogue.Conversation
	Ticket
	// CutOff says that it gave up, because a reply or the whole transcript ran out of tokens.
	CutOff bool
}

// Metrics are what TRL has logged of one update, or of one step of teaching.
type Metrics struct {
	KL           float64 `json:"kl"`
	Entropy      float64 `json:"entropy"`
	GradientNorm float64 `json:"grad_norm"`
}

// Host is rewardlab's part in a job. It gets one call at a time, and an error ends the job.
type Host interface {
	// Begin starts an episode, and Finish is given it once it is done.
	Begin(Ticket) (*dialogue.Conversation, error)
	Finish(Played)
	// Logged comes after all the episodes of an update.
	Logged(Metrics) error
	// Saved says that TRL has written a whole checkpoint, after any evaluation that was due.
	Saved(step int) error
}

// failure is what a process says has gone wrong.
type failure struct {
	Kind string `json:"kind"`
	Text string `json:"error"`
}

func (f failure) Error() string {
	switch f.Kind {
	case "refusal":
		return f.Text
	case "diverged":
		return "training diverged: " + f.Text + "; lower train.learning_rate"
	case "memory":
		return "TRL ran out of memory. " + lessMemory
	default:
		return "TRL failed: " + f.Text
	}
}

func (f failure) Is(target error) bool { return target == refusal.Err && f.Kind == "refusal" }

const lessMemory = "In policy.trl, lower per_device_train_batch_size or max_completion_length"
