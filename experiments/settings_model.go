package experiments

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// LoRA shapes a language model's adapter (Hu et al., 2021). The keys are PEFT's.
type LoRA struct {
	R             int      `json:"r"`
	Alpha         float64  `json:"alpha"`
	TargetModules []string `json:"target_modules,omitempty"` // default: every linear layer
}

const (
	defaultMicroBatchTokens = 1024
	maxRank                 = 1024
)

var (
	moveKinds = []string{"choice", "text"}
	dtypes    = []string{"auto", "float32", "bfloat16"}
)

// DefaultModelSettings returns the settings of a study that sets nothing but policy.model. A
// language model takes smaller steps than the compact network, and each of its episodes costs
// far more.
func DefaultModelSettings() Settings {
	s := DefaultSettings()
	s.Policy.LoRA = new(defaultLoRA())
	s.Start.Steps = 100
	s.Train.LearningRate = 3e-4
	s.Train.Cases = 8
	s.Eval.Cases = 32
	s.Eval.Samples = 4
	s.Eval.Episodes = 48
	return s
}

func defaultLoRA() LoRA { return LoRA{R: 8, Alpha: 16} }

// IsModel reports whether the policy is a language model, and not the compact network.
func (p Policy) IsModel() bool { return p.Model != "" }

// writesText reports whether the policy is a language model that TRL trains.
func (p Policy) writesText() bool { return p.IsModel() && p.Moves == "text" }

func (p Policy) canonical() Policy {
	p.Hidden = append([]int{}, p.Hidden...)
	if !p.IsModel() {
		return Policy{Hidden: p.Hidden, TurnInput: p.TurnInput}
	}
	lora := lo.FromPtrOr(p.LoRA, defaultLoRA())
	lora.TargetModules = slices.Compact(slices.Sorted(slices.Values(lora.TargetModules)))
	if slices.Equal(lora.TargetModules, []string{"all-linear"}) {
		lora.TargetModules = nil
	}
	p.LoRA = &lora
	p.Labels = slices.Clone(p.Labels)
	p.Moves = unlessDefault(p.Moves, "choice")
	p.Dtype = unlessDefault(p.Dtype, "auto")
	p.TRL = maps.Clone(p.TRL)
	p.Launch = slices.Clone(p.Launch)
	if p.writesText() {
		p.Labels = nil
	} else {
		p.TRL = nil
		p.Launch = nil
	}
	return p
}

// inID leaves out the keys that suit a run to its machine, and change at most its rounding or its samples.
func (p Policy) inID() Policy {
	p.TrustRemoteCode = false
	p.MicroBatchTokens = 0
	p.Launch = nil
	return p
}

func (p Policy) validateModel(spec *envs.Spec) error {
	if !p.IsModel() {
		return nil
	}
	at := document.At("policy").At
	isUnfit := func(label string) bool { return len(strings.Fields(label)) != 1 || strings.TrimSpace(label) != label }
	switch {
	case len(p.labels()) < len(spec.Actions):
		return at("labels").Errorf("has %d labels, and %s has %d moves", len(p.Labels), spec.Name, len(spec.Actions))
	case len(lo.FindDuplicates(p.Labels)) > 0:
		return at("labels").Errorf("has %q twice", lo.FindDuplicates(p.Labels)[0])
	case slices.ContainsFunc(p.Labels, isUnfit):
		return at("labels").Errorf("each must be one word, with no spaces")
	}
	return cmp.Or(
		document.OneOf(at("moves"), "value", cmp.Or(p.Moves, "choice"), moveKinds),
		document.OneOf(at("dtype"), "value", cmp.Or(p.Dtype, "auto"), dtypes),
		document.Within(at("lora.r"), p.LoRA.R, 1, maxRank),
		document.Within(at("lora.alpha"), p.LoRA.Alpha, 1e-3, 1e6),
		document.Within(at("micro_batch_tokens"), p.microBatchTokens(), 1, 1<<16),
	)
}

func (p Policy) labels() []string {
	if len(p.Labels) == 0 {
		return dialogue.DefaultLabels
	}
	return p.Labels
}

func (p Policy) microBatchTokens() int { return cmp.Or(p.MicroBatchTokens, defaultMicroBatchTokens) }

// task returns the condition's language model, in its environment.
func (c *Condition) task() choice.Task {
	p := c.settings.Policy
	return choice.Task{
		Oracle: c.oracle,
		Labels: p.labels(),
		Source: choice.Source{
			Model:           p.Model,
			Revision:        p.Revision,
			TrustRemoteCode: p.TrustRemoteCode,
			Dtype:           cmp.Or(p.Dtype, "auto"),
			R:               p.LoRA.R,
			Alpha:           p.LoRA.Alpha,
			TargetModules:   p.LoRA.TargetModules,
		},
	}
}
