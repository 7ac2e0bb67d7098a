package sweep

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/rewards"
)

// readRamp reads a schedule, {from, to, over}, as the value of a setting.
func readRamp(path []string, v *document.Value) (layer, error) {
	if path[0] != "reward" && !takesRamp(path) {
		hint := ""
		if path[1] == "learning_rate" {
			hint = "; the rate follows train.lr_scheduler_type and train.warmup_steps"
		}
		return nil, v.Errorf("expected a number; only a term's weight, train.beta, train.temperature and "+
			"train.entropy_coef take a schedule%s", hint)
	}
	ramp := rewards.Ramp{Over: 1}
	if err := v.Decode(&ramp); err != nil {
		return nil, err
	}
	if ramp.Over <= 0 || ramp.Over > 1 {
		return nil, v.Get("over").Errorf("must be a share of the updates, above 0 and at most 1, not %v", ramp.Over)
	}
	return layer{{path: path, value: ramp, source: v}}, nil
}

// takesRamp reports whether a setting outside the reward may have a schedule.
func takesRamp(path []string) bool {
	return settingTypes[strings.Join(path, ".")] == reflect.TypeFor[rewards.Ramp]()
}

// partOfRamp matches a dotted key that reaches into a schedule.
var partOfRamp = regexp.MustCompile(`^(train\.\w+|reward\..+\.weight)\.(from|to|over)$`)

func refusePartOfRamp(path []string, v *document.Value) error {
	match := partOfRamp.FindStringSubmatch(strings.Join(path, "."))
	if match == nil {
		return nil
	}
	return v.Errorf("a schedule is one value, and is set whole; a sweep lists whole ones, "+
		"as in %s: [{from: 0.1, to: 0}, {from: 0.3, to: 0}]", match[1])
}
