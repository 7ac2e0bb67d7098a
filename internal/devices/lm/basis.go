package lm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/rewards"
)

// A run's id holds only a model's name. This file tells which weights and words that name stood for.

// knownModel is a model as a check found it.
type knownModel struct {
	choice.Findings
	digest string // its commit on the hub, or that of its files
}

// modelFiles matches those of a model's folder that loading it may read.
var modelFiles = regexp.MustCompile(`^(` +
	`[^/]*(\.safetensors|\.model|\.tiktoken|config\.json|\.index\.json|tokens(_map)?\.json)|` +
	`(pytorch_model|tokeniz|vocab|merges|tekken|chat_template|modeling_|configuration_)[^/]*)$`)

// digestOfFiles is empty for a model that is no folder.
func digestOfFiles(c *experiments.Condition) (string, error) {
	folder := c.Settings().Policy.Model
	if info, _ := os.Stat(folder); info == nil || !info.IsDir() {
		return "", nil
	}
	return digest.Folder(folder, modelFiles.MatchString)
}

func (d *Device) meet(c *experiments.Condition, findings choice.Findings) error {
	files, err := digestOfFiles(c)
	d.known[modelKey(c)] = knownModel{Findings: findings, digest: cmp.Or(files, findings.Commit)}
	return err
}

// pinned pins a model on the hub to the commit that the check saw.
func (d *Device) pinned(c *experiments.Condition) choice.Player {
	player := playerOf(c)
	player.Source.Revision = cmp.Or(d.known[modelKey(c)].Commit, player.Source.Revision)
	return player
}

var errModelEdited = errors.New("has changed since the command began")

func (d *Device) checkUnchanged(c *experiments.Condition) error {
	files, err := digestOfFiles(c)
	known, isKnown := d.known[modelKey(c)]
	if err == nil && isKnown && files != "" && files != known.digest {
		return fmt.Errorf("the model %s %w", c.Settings().Policy.Model, errModelEdited)
	}
	return err
}

// Basis returns what a folder must keep of the condition's language model, if it has one. The
// device may be nil. Unless it has checked the condition, a model on the hub is then left out.
func Basis(c *experiments.Condition, d *Device) (records.Basis, error) {
	if !c.Settings().Policy.IsModel() {
		return records.Basis{}, nil
	}
	if d != nil {
		return d.basisOf(c), nil
	}
	files, err := digestOfFiles(c)
	return basisWith(c, knownModel{digest: files}), err
}

func (d *Device) basisOf(c *experiments.Condition) records.Basis {
	basis := basisWith(c, d.known[modelKey(c)])
	basis.SameModel = d.options.SameModel
	return basis
}

func basisWith(c *experiments.Condition, model knownModel) records.Basis {
	policy := c.Settings().Policy
	sources := map[string]string{
		records.PromptSource: dialogue.NewGame(c.Task(), nil, 0).TextVersion(instructions(c)),
	}
	if model.digest != "" {
		name := policy.Model + lo.Ternary(policy.Revision == "", "", "@"+policy.Revision)
		sources[records.ModelSourcePrefix+name] = model.digest
	}
	return records.Basis{Sources: sources, Corrections: model.Corrections}
}

// claimCheckpoints empties a folder of checkpoints that another model, prompt or reward has left.
func (d *Device) claimCheckpoints(c *experiments.Condition, folder string, reward rewards.Reward) error {
	basis, err := storing.FunctionBasis(reward, []records.Condition{{Basis: records.MarkOf(folder)}})
	if err != nil {
		return err
	}
	basis = basis.With(d.basisOf(c))
	if basis.Outdates(folder) {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
	}
	return basis.Mark(folder)
}
