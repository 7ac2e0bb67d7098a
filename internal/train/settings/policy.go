package settings

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Policy says what is trained: a compact network or, if Model is set, a language model.
type Policy struct {
	// These size the compact network. Beside a language model, that is its twin and any critic.
	Hidden    []int `json:"hidden"`
	TurnInput bool  `json:"turn_input"`

	Model            string   `json:"model"` // a name on the Hugging Face hub, or a folder
	Revision         string   `json:"revision"`
	Moves            string   `json:"moves"`
	LoRA             LoRA     `json:"lora"`
	Labels           []string `json:"labels"` // without any, they are A, B, C and so on
	Dtype            string   `json:"dtype"`
	TrustRemoteCode  bool     `json:"trust_remote_code"`
	MicroBatchTokens int      `json:"micro_batch_tokens"`

	// These are for moves that are text: further arguments of TRL's GRPOConfig, and the command,
	// such as accelerate's, that starts its processes.
	TRL    map[string]any `json:"trl"`
	Launch []string       `json:"launch"`
}

// LoRA shapes a language model's adapter (Hu et al., 2021). The keys are PEFT's.
type LoRA struct {
	R             int      `json:"r"`
	Alpha         float64  `json:"alpha"`
	TargetModules []string `json:"target_modules"`
}

// AllLinear stands for every linear layer among an adapter's target modules.
const AllLinear = "all-linear"

func (p *Policy) declare() []setting {
	model := []need{aModel}
	return []setting{
		{field: &p.Hidden, usual: []int{64, 64}, check: checkLayers, id: always, on: all},
		{field: &p.TurnInput, on: all},
		{field: &p.Model, on: TRL},
		{field: &p.Revision, on: TRL, needs: model},
		{field: &p.Moves, usual: "choice", check: oneOf("choice", "text"), on: TRL, needs: model},
		{field: &p.LoRA.R, usual: 8, check: within(1, 1024), id: withModel, on: TRL, needs: model},
		{field: &p.LoRA.Alpha, usual: 16, check: within(1e-3, 1e6), id: withModel, on: TRL, needs: model},
		{field: &p.LoRA.TargetModules, usual: []string{AllLinear}, on: TRL, needs: model},
		{field: &p.Labels, needs: []need{aModel, choiceMoves}},
		{field: &p.Dtype, usual: "auto", check: oneOf("auto", "float32", "bfloat16"), on: TRL, needs: model},
		{field: &p.TrustRemoteCode, id: never, on: TRL, needs: model},
		{
			field: &p.MicroBatchTokens, usual: 1024, check: within(1, 1<<16), id: never, on: TRL,
			needs: []need{aModel, choiceMoves},
		},
		{field: &p.TRL, on: TRL, needs: []need{aModel, textMoves}},
		{field: &p.Launch, id: never, on: TRL, needs: []need{aModel, textMoves}},
	}
}

// IsModel reports whether the policy is a language model, and not the compact network.
func (p Policy) IsModel() bool { return p.Model != "" }

// WritesText reports whether the policy is a language model that TRL trains.
func (p Policy) WritesText() bool { return p.IsModel() && p.Moves == "text" }

// settle drops what the kind of policy does not read.
func (p *Policy) settle() {
	if !p.IsModel() {
		compact := Default().Policy
		compact.Hidden = p.Hidden
		compact.TurnInput = p.TurnInput
		*p = compact
	}
	modules := slices.Compact(slices.Sorted(slices.Values(p.LoRA.TargetModules)))
	p.LoRA.TargetModules = lo.CoalesceSliceOrEmpty(modules, []string{AllLinear})
	p.TRL = maps.Clone(p.TRL)
	if p.WritesText() {
		p.Labels = nil
	} else {
		p.TRL = nil
		p.Launch = nil
	}
}

func checkLayers(at document.Path, widths reflect.Value) error {
	const maxLayers, maxWidth = 8, 2048
	if widths.Len() > maxLayers {
		return at.Errorf("has %d layers; the limit is %d", widths.Len(), maxLayers)
	}
	return within(1, maxWidth)(at, widths)
}

func (p Policy) checkLabels(spec *envs.Spec) error {
	at := document.At("policy", "labels")
	isUnfit := func(label string) bool { return len(strings.Fields(label)) != 1 || strings.TrimSpace(label) != label }
	switch {
	case p.IsModel() && len(spec.Actions) > envs.MaxActions:
		return document.At("policy", "model").Errorf(
			"a model picks among at most %d moves, and %s has %d; list fewer under its `actions`",
			envs.MaxActions, spec.Name, len(spec.Actions))
	case len(p.Labels) > 0 && len(p.Labels) < len(spec.Actions):
		return at.Errorf("has %d labels, and %s has %d moves", len(p.Labels), spec.Name, len(spec.Actions))
	case len(lo.FindDuplicates(p.Labels)) > 0:
		return at.Errorf("has %q twice", lo.FindDuplicates(p.Labels)[0])
	case slices.ContainsFunc(p.Labels, isUnfit):
		return at.Errorf("each must be one word, with no spaces")
	default:
		return nil
	}
}
