package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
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
func (c *Condition) digestOfFiles() (string, error) {
	folder := c.settings.Policy.Model
	if info, _ := os.Stat(folder); info == nil || !info.IsDir() {
		return "", nil
	}
	return digest.Folder(folder, modelFiles.MatchString)
}

func (d *ModelDevice) meet(c *Condition, findings choice.Findings) error {
	files, err := c.digestOfFiles()
	d.known[c.modelKey()] = knownModel{Findings: findings, digest: cmp.Or(files, findings.Commit)}
	return err
}

// taskOf pins a model on the hub to the commit that the check saw.
func (d *ModelDevice) taskOf(c *Condition) choice.Task {
	task := c.task()
	task.Source.Revision = cmp.Or(d.known[c.modelKey()].Commit, task.Source.Revision)
	return task
}

var errModelEdited = errors.New("has changed since the command began")

func (d *ModelDevice) checkUnchanged(c *Condition) error {
	files, err := c.digestOfFiles()
	known, isKnown := d.known[c.modelKey()]
	if err == nil && isKnown && files != "" && files != known.digest {
		return fmt.Errorf("the model %s %w", c.settings.Policy.Model, errModelEdited)
	}
	return err
}

// ModelBasis returns what a folder must keep of the condition's language model, if it has one. The
// device may be nil. Unless it has checked the condition, a model on the hub is then left out.
func (c *Condition) ModelBasis(d *ModelDevice) (results.Basis, error) {
	if !c.settings.Policy.IsModel() {
		return results.Basis{}, nil
	}
	if d != nil {
		return d.basisOf(c), nil
	}
	files, err := c.digestOfFiles()
	return c.basisWith(knownModel{digest: files}), err
}

func (d *ModelDevice) basisOf(c *Condition) results.Basis {
	basis := c.basisWith(d.known[c.modelKey()])
	basis.SameModel = d.options.SameModel
	return basis
}

func (c *Condition) basisWith(model knownModel) results.Basis {
	policy := c.settings.Policy
	sources := map[string]string{
		results.PromptSource: dialogue.NewGame(c.oracle, nil, 0).TextVersion(c.instructions()),
	}
	if model.digest != "" {
		name := policy.Model + lo.Ternary(policy.Revision == "", "", "@"+policy.Revision)
		sources[results.ModelSourcePrefix+name] = model.digest
	}
	return results.Basis{Sources: sources, Corrections: model.Corrections}
}

// claimCheckpoints empties a folder of checkpoints that another model, prompt or reward has left.
func (d *ModelDevice) claimCheckpoints(c *Condition, folder string, reward rewards.Reward) error {
	basis, err := storing.FunctionBasis(reward, []results.Condition{{Basis: results.MarkOf(folder)}})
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
