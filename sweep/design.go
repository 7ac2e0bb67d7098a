package sweep

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// design is a study's settings, arms and sweeps. A condition takes the defaults,
// then the study's settings, its arm's, and its sweep point's.
type design struct {
	variant
	arms            []variant
	hasModel        bool
	longestInPython int // in turns
	robustness      robustness
	space           []Dimension
	metrics         ownMetrics
	starts          startReader
	functions       functionReader
	warnings        []string
	typedTerms      map[*experiments.Condition]rewards.Settings // as typed, so with the terms of weight 0
	points          map[*experiments.Condition]layer
}

// variant is what the study, or one arm, sets and sweeps.
type variant struct {
	name  string
	layer layer
	grid  grid
}

// sets reports whether the variant gives a setting a value, or sweeps it.
func (v variant) sets(path []string) bool { return v.layer.find(path) >= 0 || v.grid.find(path) >= 0 }

func (d *design) arm(name string) variant {
	arm, _ := lo.Find(d.arms, func(arm variant) bool { return arm.name == name })
	return arm
}

func readDesign(file *studyFile, set overrides) (*design, error) {
	d := &design{typedTerms: map[*experiments.Condition]rewards.Settings{}, points: map[*experiments.Condition]layer{}}
	d.starts = startReader{}
	d.functions = functionReader{}
	var err error
	d.variant, err = readVariant("", file.layerFile, file.Eval, nil)
	if err != nil {
		return nil, err
	}
	arms := file.Arms
	if len(arms) == 0 {
		arms = []armFile{{Name: "default"}}
	}
	for _, arm := range arms {
		read, err := readVariant(arm.Name, arm.layerFile, nil, d.layer)
		if err != nil {
			return nil, err
		}
		d.arms = append(d.arms, read)
	}
	if err := set.apply(d); err != nil {
		return nil, err
	}
	armLayers := lo.FlatMap(d.arms, func(arm variant, _ int) []assignment { return arm.layer })
	everything := slices.Concat(d.layer, armLayers)
	d.robustness, err = readRobustness(file.Robustness, everything)
	if err != nil {
		return nil, err
	}
	if err := d.locateFunctions(); err != nil {
		return nil, err
	}
	if d.metrics, err = readMetrics(file.Metrics); err != nil {
		return nil, err
	}
	d.space, err = readSpace(file.Tune, "", everything)
	return d, err
}

func readVariant(name string, file layerFile, eval *document.Value, earlier layer) (v variant, err error) {
	v.name = name
	v.layer, err = readSections(file.Policy, file.Start, file.Train, file.Reward, eval)
	if err != nil {
		return v, err
	}
	v.grid, err = readGrid(file.Sweep, "", slices.Concat(earlier, v.layer))
	return v, err
}

// size returns the number of conditions in each environment.
func (d *design) size() float64 {
	size := 0.0
	for _, arm := range d.arms {
		size += d.grid.with(arm.grid).size()
	}
	return size
}

func (d *design) conditions(root *document.Value, tasks []*oracles.Task) ([]*experiments.Condition, error) {
	if err := d.findModels(root); err != nil {
		return nil, err
	}
	var all []*experiments.Condition
	labels := map[string]bool{}
	for _, task := range tasks {
		if task.Live() != nil {
			d.longestInPython = max(d.longestInPython, task.Spec().MaxTurns)
		}
	}
	for _, task := range tasks {
		for _, arm := range d.arms {
			more, err := d.armConditions(root, task, arm)
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
		}
	}
	for _, condition := range all {
		if labels[condition.Label()] {
			return nil, root.Errorf("two conditions would both be labelled %q; rename an arm", condition.Label())
		}
		labels[condition.Label()] = true
	}
	inert, inertKeys := d.inertSettings(all)
	d.warnings = slices.Concat(d.warnings, d.overriddenArms(), inert, duplicates(all, inertKeys))
	return all, refuseUnusedReward(all, d.layer)
}

func (d *design) armConditions(
	root *document.Value,
	task *oracles.Task,
	arm variant,
) ([]*experiments.Condition, error) {
	var all []*experiments.Condition
	own := slices.Clone(arm.layer)
	for label, point := range d.grid.with(arm.grid).points() {
		layer := slices.Concat(d.layer, arm.layer, point)
		settings, err := d.settingsOf(layer, task)
		if err != nil {
			return nil, layer.locate(root, err)
		}
		if label != "" {
			label = "/" + label
		}
		condition, err := experiments.NewCondition(
			task.Spec().Name+"/"+arm.name+label, arm.name, task, settings,
		)
		if err != nil {
			return nil, layer.locate(root, err)
		}
		d.typedTerms[condition] = settings.Reward
		d.points[condition] = point
		all = append(all, condition)
		own = append(own, point...)
	}
	return all, refuseUnusedReward(all, own)
}

// settingsOf returns a layer's settings, with their reward's functions and any episodes that their start clones.
func (d *design) settingsOf(l layer, task *oracles.Task) (settings.Settings, error) {
	settings, err := l.settings(d.defaults(task))
	if err != nil {
		return settings, err
	}
	if err := d.functions.read(settings.Reward); err != nil {
		return settings, document.At("reward").Wrap(err)
	}
	if settings.Metrics, err = d.metrics.terms(d.functions); err != nil {
		return settings, err
	}
	return settings, d.starts.read(&settings.Start, task)
}

// layerOf returns all that makes one of the study's conditions.
func (d *design) layerOf(c *experiments.Condition) layer {
	return slices.Concat(d.layer, d.arm(c.Arm()).layer, d.points[c])
}

func allTwoPhase(conditions []*experiments.Condition) bool {
	return !slices.ContainsFunc(conditions, func(c *experiments.Condition) bool {
		return c.HasOneReward()
	})
}

// refuseUnusedReward objects to a reward that none of its conditions would use.
func refuseUnusedReward(conditions []*experiments.Condition, set layer) error {
	i := slices.IndexFunc(set, assignment.isReward)
	if i >= 0 && allTwoPhase(conditions) {
		return set[i].source.Errorf(
			"%s has the two_phase schedule, whose rewards are fixed; set or sweep `reward` only in the other arms",
			conditions[0].Label(),
		)
	}
	return nil
}
