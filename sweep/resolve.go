package sweep

import (
	"encoding/json"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// resolvedStudy is a study with its defaults, overrides and environments written
// out. Loading it gives the same runs.
type resolvedStudy struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Seeds       any    `json:"seeds"`
	sections
	Eval       any                `json:"eval"`
	Flags      failure.Thresholds `json:"flags"`
	Arms       []resolvedArm      `json:"arms"`
	Sweep      map[string][]any   `json:"sweep,omitempty"`
	Claims     []resolvedClaim    `json:"claims,omitempty"`
	Robustness any                `json:"robustness,omitempty"`
	Tune       map[string]any     `json:"tune,omitempty"`
	Env        []any              `json:"env"`
}

type resolvedArm struct {
	Name string `json:"name"`
	sections
	Sweep map[string][]any `json:"sweep,omitempty"`
}

// sections are the settings that an arm may have, nested as in a study file.
type sections struct {
	Policy any `json:"policy,omitempty"`
	Start  any `json:"start,omitempty"`
	Train  any `json:"train,omitempty"`
	Reward any `json:"reward,omitempty"`
}

func (l layer) sections() sections {
	set := l.plain()
	return sections{Policy: set["policy"], Start: set["start"], Train: set["train"], Reward: set["reward"]}
}

func resolve(
	file *studyFile,
	study *Study,
	environments []envs.Env,
	d *design,
	claims []resolvedClaim,
) ([]byte, error) {
	given, err := d.layer.settings(d.defaults())
	if err != nil {
		return nil, err
	}
	if allTwoPhase(study.Conditions) {
		given.Reward = nil
	}
	text, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	var written map[string]json.RawMessage
	lo.Must0(json.Unmarshal(text, &written))
	out := resolvedStudy{
		Name:        file.Name,
		Description: file.Description,
		Seeds:       study.Seeds,
		sections:    sections{Policy: written["policy"], Start: written["start"], Train: written["train"]},
		Eval:        written["eval"],
		Flags:       file.Flags,
		Sweep:       d.grid.plain(),
		Claims:      claims,
		Robustness:  d.robustness.plain(),
		Tune:        plainSpace(study.Space),
	}
	if len(given.Reward) > 0 {
		out.Reward = given.Reward
	}
	if file.Seeds == nil || file.Seeds.Kind != document.List {
		out.Seeds = len(study.Seeds)
	}
	for _, arm := range d.arms {
		out.Arms = append(out.Arms,
			resolvedArm{Name: arm.name, sections: arm.layer.sections(), Sweep: arm.grid.plain()})
	}
	for _, env := range environments {
		out.Env = append(out.Env, definitionOf(env))
	}
	return document.Marshal(out)
}

func definitionOf(env envs.Env) any {
	if filed, ok := env.(envs.Filed); ok {
		return filed.File()
	}
	return env.Spec().Name // Its program must supply it again.
}

// plain nests the assignments as a study file does.
func (l layer) plain() map[string]any {
	root := map[string]any{}
	for _, a := range l {
		parent := root
		depth := len(a.path)
		if a.value != nil {
			depth--
		}
		for _, key := range a.path[:depth] {
			if parent[key] == nil {
				parent[key] = map[string]any{}
			}
			parent = parent[key].(map[string]any)
		}
		if a.value != nil {
			parent[a.path[depth]] = a.asTyped()
		}
	}
	return root
}

func (g grid) plain() map[string][]any {
	values := map[string][]any{}
	for _, axis := range g {
		for _, a := range axis.values {
			values[axis.key] = append(values[axis.key], a.asTyped())
		}
	}
	return values
}
