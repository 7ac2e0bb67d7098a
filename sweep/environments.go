package sweep

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// envReader reads environments, and gathers the warnings about their files.
type envReader struct {
	dir      string // where a relative path starts
	custom   []envs.Env
	grid     envGrid
	warnings []string
}

// FindEnv returns the environment that a name stands for: one of those written in Go, a
// built-in, or the file at that path. The warnings say where a file may not mean what it seems to.
func FindEnv(name string, custom ...envs.Env) (env envs.Env, warnings []string, err error) {
	reader := envReader{custom: custom}
	source, err := reader.find(name, func(err error) error { return err })
	if err == nil {
		env, err = source.build()
	}
	return env, reader.warnings, err
}

// envSource is an environment written in Go, or else a definition.
type envSource struct {
	custom     envs.Env
	definition *document.Value
}

func (s envSource) build() (envs.Env, error) {
	if s.custom != nil {
		return s.custom, nil
	}
	return envs.Build(s.definition)
}

// readAll reads `env`: one or several of a name, a path, or a whole definition. It makes an
// environment of each at each point of the grid.
func (r *envReader) readAll(v *document.Value) ([]envs.Env, error) {
	if count := r.grid.size() * float64(len(v.AsList())); count > maxEnvs {
		return nil, v.Errorf("with its sweep, the study has %.0f environments; the limit is %d", count, maxEnvs)
	}
	var all []envs.Env
	for _, item := range v.AsList() {
		points, err := r.read(item)
		if err != nil {
			return nil, err
		}
		name := points[0].Spec().Name
		if slices.ContainsFunc(all, named(name)) {
			return nil, item.Errorf("a second environment named %q; results tell them apart by name", name)
		}
		all = append(all, points...)
	}
	if len(all) == 0 {
		return nil, v.Errorf("needs at least one environment")
	}
	return all, nil
}

// read returns an environment for each point of the grid. An empty grid has one.
func (r *envReader) read(v *document.Value) ([]envs.Env, error) {
	source := envSource{definition: v}
	if v.Kind != document.Map {
		var name string
		err := v.Decode(&name)
		if err == nil {
			source, err = r.find(name, v.Locate)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.grid) == 0 {
		env, err := source.build()
		return []envs.Env{env}, err
	}
	if source.custom != nil {
		return nil, v.Errorf("%s is written in Go, so it has no %s to change", v.Text, r.grid[0].key)
	}
	return r.grid.build(source.definition)
}

// find passes to locate the error for a name that stands for nothing.
func (r *envReader) find(name string, locate func(error) error) (envSource, error) {
	if env, ok := lo.Find(r.custom, named(name)); ok {
		return envSource{custom: env}, nil
	}
	if sheet.IsTable(name) {
		return envSource{}, locate(errIsTable(name))
	}
	file, err := configs.Find(configs.Env, name, r.dir)
	if err != nil {
		return envSource{}, locate(err)
	}
	root, err := document.Parse(file.Path, file.Data)
	if err != nil {
		return envSource{}, err
	}
	r.warnings = append(r.warnings, root.Warnings()...)
	return envSource{definition: root}, nil
}

func errIsTable(path string) error {
	return fmt.Errorf("%s is a table; `rewardlab init %[1]s --state COLUMN` makes an environment of it", path)
}

func named(name string) func(envs.Env) bool {
	return func(env envs.Env) bool { return env.Spec().Name == name }
}
