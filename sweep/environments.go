package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/oracles"
)

// envReader reads environments, and gathers the warnings about their files.
type envReader struct {
	dir      string // where a relative path starts
	custom   []envs.Env
	grid     envGrid
	warnings []string
	python   live.Loader
}

// FindEnv returns the environment that a name stands for: one of those written in Go, a
// built-in, or the file at that path. The warnings say where a file may not mean what it seems to.
func FindEnv(name string, custom ...envs.Env) (env envs.Env, warnings []string, err error) {
	reader := envReader{custom: custom}
	env, err = reader.build(&document.Value{Kind: document.Scalar, Text: name})
	return env, reader.warnings, err
}

// build returns one environment, which is not in Python.
func (r *envReader) build(v *document.Value) (envs.Env, error) {
	source, err := r.find(v)
	if err != nil {
		return nil, err
	}
	return source.build()
}

// envSource is an environment written in Go, or else a definition.
type envSource struct {
	custom     envs.Env
	definition *document.Value
}

func (s envSource) isInPython() bool {
	return s.custom == nil && s.definition.Subject() == document.Python
}

// ErrInPython is the error of whatever needs an environment's states, and is given one that can only be played.
var ErrInPython = errors.New("does not apply to an environment in Python")

func (s envSource) build() (envs.Env, error) {
	switch {
	case s.custom != nil:
		return s.custom, nil
	case s.isInPython():
		return nil, ErrInPython
	default:
		return envs.Build(s.definition)
	}
}

// readAll reads `env`: one or several of a name, a path, or a whole definition. It makes a
// task of each at each point of the grid.
func (r *envReader) readAll(v *document.Value) ([]*oracles.Task, error) {
	if count := r.grid.size() * float64(len(v.AsList())); count > maxEnvs {
		return nil, v.Errorf("with its sweep, the study has %.0f environments; the limit is %d", count, maxEnvs)
	}
	var all []*oracles.Task
	for _, item := range v.AsList() {
		points, err := r.read(item)
		if err != nil {
			return nil, err
		}
		name := points[0].Spec().Name
		if slices.ContainsFunc(all, func(t *oracles.Task) bool { return t.Spec().Name == name }) {
			return nil, item.Errorf("a second environment named %q; results tell them apart by name", name)
		}
		all = append(all, points...)
	}
	if len(all) == 0 {
		return nil, v.Errorf("needs at least one environment")
	}
	return all, nil
}

// read returns a task for each point of the grid. An empty grid has one.
func (r *envReader) read(v *document.Value) ([]*oracles.Task, error) {
	source, err := r.find(v)
	switch {
	case err != nil:
		return nil, err
	case len(r.grid) == 0:
		task, err := r.newTask(source)
		return []*oracles.Task{task}, err
	case source.custom != nil:
		return nil, v.Errorf("%s is written in Go, so it has no %s to change", v.Text, r.grid[0].key)
	}
	points, err := r.grid.points(source)
	if err != nil {
		return nil, err
	}
	tasks := make([]*oracles.Task, len(points))
	failures := make([]error, len(points))
	err = cores.Share(len(points), func(i int) error {
		tasks[i], failures[i] = r.newTask(envSource{definition: points[i]})
		return nil
	})
	return tasks, cmp.Or(err, cmp.Or(failures...))
}

func (r *envReader) newTask(source envSource) (*oracles.Task, error) {
	if source.isInPython() {
		env, err := r.python.Load(source.definition)
		if err != nil {
			return nil, err
		}
		return oracles.NewLiveTask(env), nil
	}
	env, err := source.build()
	if err != nil {
		return nil, err
	}
	return oracles.NewTask(env)
}

// find takes a whole definition, or a name.
func (r *envReader) find(v *document.Value) (envSource, error) {
	if v.Kind == document.Map {
		return envSource{definition: v}, nil
	}
	var name string
	if err := v.Decode(&name); err != nil {
		return envSource{}, err
	}
	if env, ok := lo.Find(r.custom, named(name)); ok {
		return envSource{custom: env}, nil
	}
	if isInPython(name) {
		return envSource{definition: v.Under("python")}, nil
	}
	if err := refuseOtherFile(name); err != nil {
		return envSource{}, v.Locate(err)
	}
	file, err := configs.Find(configs.Env, name, r.dir)
	if err != nil {
		return envSource{}, v.Locate(err)
	}
	root, err := document.Parse(file.Path, file.Data)
	if err != nil {
		return envSource{}, err
	}
	r.warnings = append(r.warnings, root.Warnings()...)
	return envSource{definition: root}, nil
}

// isInPython is false for a YAML file that has a colon in its name.
func isInPython(name string) bool {
	return live.IsName(name) && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// refuseOtherFile says what to do with a file that is no study and no definition.
func refuseOtherFile(path string) error {
	switch {
	case sheet.IsTable(path):
		return fmt.Errorf("%s is a table; `rewardlab init %[1]s --state COLUMN` makes an environment of it", path)
	case strings.EqualFold(filepath.Ext(path), ".py"):
		return fmt.Errorf("name the environment's class too, as in %s:NAME", path)
	default:
		return nil
	}
}

func named(name string) func(envs.Env) bool {
	return func(env envs.Env) bool { return env.Spec().Name == name }
}
