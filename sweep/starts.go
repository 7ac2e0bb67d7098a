package sweep

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/oracles"
)

// startReader reads the episodes that starts clone, once for all the conditions that share them.
type startReader map[episodeSource]*teacher.Recording

type episodeSource struct {
	task     *oracles.Task
	dir, arm string
}

func (r startReader) read(start *settings.Start, task *oracles.Task) (err error) {
	if start.Teacher != "episodes" {
		// They have no effect here, and a path must not go into a run's id.
		start.From = ""
		start.Arm = ""
		return nil
	}
	source := episodeSource{task: task, dir: start.From, arm: start.Arm}
	if r[source] == nil && start.From != "" && task.Live() == nil { // There the teacher is refused.
		r[source], err = teacher.ReadRecording(task.Env(), start.From, start.Arm)
	}
	start.Recording = r[source]
	return err
}

// readPath reads start.from. It makes the path absolute, so that the study.yaml of a results
// folder still finds it.
func readPath(path []string, v *document.Value) (layer, error) {
	var typed string
	if err := v.Decode(&typed); err != nil || typed == "" {
		return layer{{path: path, value: typed, source: v}}, err
	}
	absolute, err := v.AbsolutePath()
	return layer{{path: path, value: absolute, source: v}}, err
}

func isPath(path []string) bool { return slices.Equal(path, []string{"start", "from"}) }
