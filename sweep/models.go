package sweep

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
)

// This file reads what is particular to a study of a language model.

const (
	modelKey  = "policy.model"
	loraKey   = "policy.lora"
	trlKey    = "policy.trl"
	launchKey = "policy.launch"
)

// HasModel reports whether the study trains a language model. Then all its conditions do.
func (s *Study) HasModel() bool { return s.design.hasModel }

// readModel reads policy.model. It makes the path of a folder absolute, so that the study.yaml of
// a results folder still finds it. Anything else is a name on the hub.
func readModel(path []string, v *document.Value) (layer, error) {
	var model string
	if err := v.Decode(&model); err != nil {
		return nil, err
	}
	if strings.TrimSpace(model) == "" {
		return nil, v.Errorf("must be a model's name on the Hugging Face hub, or its folder")
	}
	absolute, err := v.AbsolutePath()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(absolute)
	isPath := filepath.IsAbs(model) || strings.ContainsAny(model[:1], ".~")
	if isPath || (err == nil && info.IsDir()) {
		model = absolute
	}
	return layer{{path: path, value: model, source: v}}, nil
}

// readNested makes a setting of each key of a map within `policy`, such as policy.lora.r.
func readNested(name string, v *document.Value) (all layer, err error) {
	entries, err := v.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		more, err := readSetting([]string{"policy", name + "." + entry.Key}, entry)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// trlOption returns the argument of TRL's that a setting gives, if it is one of policy.trl.
func trlOption(path []string) (name string, isOne bool) {
	return strings.CutPrefix(strings.Join(path, "."), trlKey+".")
}

// readTRLOption takes any value, since only TRL can check it.
func readTRLOption(path []string, v *document.Value) (layer, error) {
	if v.Plain() == nil {
		return nil, v.Errorf("has no value; leave it out to get TRL's default")
	}
	return layer{{path: path, value: v.Plain(), source: v}}, nil
}

// readLaunch takes a command as a shell would split it, or as a list of its words.
func readLaunch(path []string, v *document.Value) (layer, error) {
	var words []string
	if v.Kind == document.List {
		err := v.Decode(&words)
		return layer{{path: path, value: words, source: v}}, err
	}
	var line string
	if err := v.Decode(&line); err != nil {
		return nil, err
	}
	words, err := shlex.Split(line)
	if err != nil {
		return nil, v.Errorf("%v", err)
	}
	return layer{{path: path, value: words, source: v}}, nil
}

// findModels refuses a study in which only some arms have a language model. Its defaults, those
// of its evaluation among them, could then not be the same for all.
func (d *design) findModels(root *document.Value) error {
	hasModel := func(v variant) bool { return v.sets(strings.Split(modelKey, ".")) }
	d.hasModel = hasModel(d.variant) || slices.ContainsFunc(d.arms, hasModel)
	for _, arm := range d.arms {
		if d.hasModel && !hasModel(d.variant) && !hasModel(arm) {
			return root.Errorf("arm %s has no policy.model, and another has. A study trains either language models "+
				"or the compact network; `audit` pilots the compact network as a model's twin", arm.name)
		}
	}
	return nil
}

// defaults are the same for all of a study's environments in Python, so that a sweep of their length
// changes nothing else.
func (d *design) defaults(task *oracles.Task) settings.Settings {
	switch {
	case task.Live() != nil:
		return settings.DefaultInPython(d.hasModel, d.longestInPython)
	case d.hasModel:
		return settings.DefaultForModel()
	default:
		return settings.Default()
	}
}
