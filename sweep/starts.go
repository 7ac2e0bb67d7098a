package sweep

import (
	"slices"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// startReader reads the episodes that starts clone, once for all the conditions that share them.
type startReader map[episodeSource]*experiments.Episodes

type episodeSource struct {
	oracle   *oracles.Oracle
	dir, arm string
}

func (r startReader) read(start *experiments.Start, oracle *oracles.Oracle) (err error) {
	if start.Teacher != "episodes" {
		// They have no effect here, and a path must not go into a run's id.
		start.From = ""
		start.Arm = ""
		return nil
	}
	source := episodeSource{oracle: oracle, dir: start.From, arm: start.Arm}
	if r[source] == nil && start.From != "" {
		r[source], err = experiments.ReadEpisodes(oracle.Env(), start.From, start.Arm)
	}
	start.Episodes = r[source]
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
