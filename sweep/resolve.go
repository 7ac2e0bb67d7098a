package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/oracles"
)

// resolvedStudy is a study with its defaults, overrides and environments written
// out. Loading it gives the same runs.
type resolvedStudy struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Seeds       any    `json:"seeds"`
	sections
	Eval       any                `json:"eval"`
	Metrics    ownMetrics         `json:"metrics,omitempty"`
	Figures    *records.Figures   `json:"figures,omitempty"`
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
	tasks []*oracles.Task,
	d *design,
	claims []resolvedClaim,
) ([]byte, error) {
	written, err := d.commonSettings(tasks, allTwoPhase(study.Conditions))
	if err != nil {
		return nil, err
	}
	out := resolvedStudy{
		Name:        file.Name,
		Description: file.Description,
		Seeds:       study.Seeds,
		sections:    sections{Policy: written["policy"], Start: written["start"], Train: written["train"]},
		Eval:        written["eval"],
		Metrics:     d.metrics,
		Figures:     study.manifest.Figures,
		Flags:       file.Flags,
		Sweep:       d.grid.plain(),
		Claims:      claims,
		Robustness:  d.robustness.plain(),
		Tune:        plainSpace(study.Space),
	}
	if len(written["reward"]) > len("{}") {
		out.Reward = written["reward"]
	}
	if file.Seeds == nil || file.Seeds.Kind != document.List {
		out.Seeds = len(study.Seeds)
	}
	for _, arm := range d.arms {
		out.Arms = append(out.Arms,
			resolvedArm{Name: arm.name, sections: arm.layer.sections(), Sweep: arm.grid.plain()})
	}
	for _, task := range tasks {
		out.Env = append(out.Env, definitionOf(task))
	}
	return document.Marshal(out)
}

// commonSettings returns each section of the study's own settings as JSON. It leaves out a key whose default
// is not the same in all the environments, as where only some are in Python.
func (d *design) commonSettings(tasks []*oracles.Task, withoutReward bool) (map[string]json.RawMessage, error) {
	var common map[string]json.RawMessage
	for _, task := range lo.UniqBy(tasks, func(t *oracles.Task) bool { return t.Live() == nil }) {
		given, err := d.layer.settings(d.defaults(task))
		if err != nil {
			return nil, err
		}
		if withoutReward {
			given.Reward = nil
		}
		text, err := json.Marshal(given)
		if err != nil {
			return nil, err
		}
		var own map[string]json.RawMessage
		lo.Must0(json.Unmarshal(text, &own))
		for name, section := range common {
			own[name] = commonKeys(section, own[name])
		}
		common = own
	}
	return common, nil
}

func commonKeys(section, other json.RawMessage) json.RawMessage {
	var a, b map[string]json.RawMessage
	lo.Must0(errors.Join(json.Unmarshal(section, &a), json.Unmarshal(other, &b)))
	maps.DeleteFunc(a, func(key string, value json.RawMessage) bool { return !bytes.Equal(value, b[key]) })
	return lo.Must(json.Marshal(a))
}

func definitionOf(task *oracles.Task) any {
	if task.Live() != nil {
		return task.Live().File()
	}
	if filed, ok := task.Env().(envs.Filed); ok {
		return filed.File()
	}
	return task.Spec().Name // Its program must supply it again.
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
