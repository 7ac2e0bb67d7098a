package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

const maxTests = 20_000 // of all a study's claims

// claimFile is one of a study's `claims`.
type claimFile struct {
	Name        string          `json:"name" file:"required"`
	Description string          `json:"description" file:"blank"`
	Metric      string          `json:"metric" file:"required"`
	Group       string          `json:"group"`
	Treatment   *document.Value `json:"treatment" file:"required"`
	Control     *document.Value `json:"control" file:"required"`
	Env         *document.Value `json:"env"`
	Expect      string          `json:"expect" file:"required"`
	Margin      *float64        `json:"margin"`
}

// resolvedClaim is a claim as study.yaml has it.
type resolvedClaim struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Metric      string   `json:"metric"`
	Group       string   `json:"group"`
	Treatment   side     `json:"treatment"`
	Control     side     `json:"control"`
	Env         []string `json:"env,omitempty"`
	Expect      string   `json:"expect"`
	Margin      float64  `json:"margin,omitempty"`
}

// errSetAside marks a claim about conditions that --set has taken out of the study.
var errSetAside = errors.New("--set has removed what it compares")

// claimReader checks claims against a study's conditions.
type claimReader struct {
	study *Study
	*design
	set   overrides
	tests int
}

// readClaims gives the study its claims, and returns them for study.yaml.
func readClaims(items []*document.Value, study *Study, d *design, set overrides) ([]resolvedClaim, error) {
	reader := claimReader{study: study, design: d, set: set}
	names := map[string]bool{}
	var all []resolvedClaim
	for _, item := range items {
		file := claimFile{Group: envs.All.String()}
		if err := item.Decode(&file); err != nil {
			return nil, err
		}
		if err := file.validate(names); err != nil {
			return nil, item.Locate(err)
		}
		resolved, pairs, err := reader.read(&file, item)
		switch {
		case errors.Is(err, errSetAside):
			study.Warnings = append(study.Warnings, fmt.Sprintf("claim %s is left out: %v", file.Name, err))
		case err != nil:
			return nil, err
		default:
			all = append(all, resolved)
			study.manifest.Claims = append(study.manifest.Claims, records.Claim{
				Name:        file.Name,
				Description: file.Description,
				Metric:      file.Metric,
				Group:       file.Group,
				Expect:      file.Expect,
				Margin:      resolved.Margin,
				Pairs:       pairs,
			})
		}
	}
	return all, nil
}

func (f *claimFile) validate(names map[string]bool) error {
	oneOf := func(key, value string, valid ...string) error {
		return document.OneOf(document.At(key), key, value, valid)
	}
	err := cmp.Or(
		oneOf("group", f.Group, envs.All.String(), envs.Low.String(), envs.Moderate.String(), envs.High.String()),
		oneOf("expect", f.Expect, records.Higher, records.Lower, records.Same),
	)
	if err != nil {
		return err
	}
	isFlag := slices.Contains(failure.Names, f.Metric)
	switch {
	case strings.TrimSpace(f.Name) == "":
		return document.At("name").Errorf("must not be empty")
	case names[f.Name]:
		return document.At("name").Errorf("%q is used twice", f.Name)
	case isFlag && f.Group != envs.All.String():
		return document.At("group").Errorf("%s is a flag of a whole run, and takes no group", f.Metric)
	case f.Expect != records.Same && f.Margin != nil:
		return document.At("margin").Errorf("only `expect: same` takes a margin")
	case f.Expect == records.Same && (f.Margin == nil || *f.Margin <= 0):
		return document.At("margin").Errorf(
			"`expect: same` needs a margin above 0: the largest difference that still counts as the same",
		)
	case f.Expect == records.Same && isFlag && *f.Margin >= 1:
		return document.At("margin").Errorf("must be under 1: the margin of a flag is a share of the seeds")
	}
	names[f.Name] = true
	return nil
}

// neededGroup is the risk group without which the claim's metric does not exist.
func (f *claimFile) neededGroup() string {
	return cmp.Or(lo.FromPtr(failure.Named(f.Metric)).Cases, f.Group)
}

func (r *claimReader) read(file *claimFile, item *document.Value) (c resolvedClaim, pairs []records.Pair, err error) {
	c = resolvedClaim{
		Name:        file.Name,
		Description: file.Description,
		Metric:      file.Metric,
		Group:       file.Group,
		Expect:      file.Expect,
	}
	if file.Margin != nil {
		c.Margin = *file.Margin
	}
	inEnvs, err := r.readEnvs(file, item)
	if err != nil {
		return c, nil, err
	}
	if file.Env != nil || len(inEnvs) < len(r.study.groups) {
		c.Env = slices.Sorted(maps.Keys(inEnvs))
	}
	c.Treatment, err = r.readSide(file.Treatment)
	if err != nil {
		return c, nil, err
	}
	if c.Treatment.isFixed {
		return c, nil, file.Treatment.Errorf("only the control can be %q", c.Treatment.Arm)
	}
	c.Control, err = r.readSide(file.Control)
	if err != nil {
		return c, nil, err
	}
	if err := r.checkOracles(c.Control, file.Metric, inEnvs); err != nil {
		return c, nil, file.Control.Errorf("%v", err)
	}
	for pair := range c.Treatment.against(c.Control, r.study.manifest.Conditions, inEnvs) {
		if pair.Treatment == pair.Control {
			return c, nil, item.Errorf("compares %s with itself; give each side a `where` with its own value",
				pair.Treatment)
		}
		r.tests++
		if r.tests > maxTests {
			return c, nil, item.Errorf("the claims make over %d tests; narrow them with `where` or `env`", maxTests)
		}
		pairs = append(pairs, pair)
	}
	if len(pairs) == 0 {
		return c, nil, r.missing(
			"sweep",
			item.Errorf(
				"its two sides never agree on the keys that both sweep; "+
					"to compare across a key, give it in each side's `where`",
			),
		)
	}
	return c, pairs, nil
}

// readEnvs returns the environments in which a claim is tested.
func (r *claimReader) readEnvs(file *claimFile, item *document.Value) (map[string]bool, error) {
	all := slices.Sorted(maps.Keys(r.study.groups))
	names := all
	source := item
	if file.Env != nil {
		names = make([]string, len(file.Env.AsList()))
		source = file.Env
		for i, one := range file.Env.AsList() {
			if err := one.Decode(&names[i]); err != nil {
				return nil, err
			}
		}
	}
	chosen := map[string]bool{}
	for _, name := range withSweptEnvs(names, all) {
		var err error
		metrics := slices.Concat(comparison.Scores, failure.Names, r.study.extras[name])
		groups, known := r.study.groups[name]
		switch {
		case !known:
			err = source.Errorf("%s", document.Unknown("environment", name, all))
		case !slices.Contains(metrics, file.Metric):
			err = item.Get("metric").Errorf("in %s: %s", name, document.Unknown("metric", file.Metric, metrics))
		case file.Metric == failure.RewardHacking.Name && r.study.tasks[name].Live() == nil:
			err = item.Get("metric").Errorf("only an environment in Python has this flag, and %s is none", name)
		case comparison.NeedsOracle(file.Metric) && !r.study.tasks[name].HasOracle():
			err = item.Get("metric").Errorf("%v", r.study.tasks[name].NeedOracle(file.Metric))
		case !slices.Contains(groups, file.neededGroup()):
			err = source.Errorf("%s has no %s-risk cases; narrow the claim with `env`", name, file.neededGroup())
		default:
			chosen[name] = true
		}
		if err != nil && !r.set.touches("env") {
			return nil, err
		}
	}
	if len(chosen) == 0 {
		return nil, r.missing("env", source.Errorf("needs at least one environment"))
	}
	return chosen, nil
}

// missing blames --set for a fault, if it changed the key.
func (r *claimReader) missing(key string, fault error) error {
	if r.set.touches(key) {
		return errSetAside
	}
	return fault
}
