package sweep

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/oracles"
)

// LoadOptions change a study as it is loaded.
type LoadOptions struct {
	// Set holds KEY=VALUE pairs, as the --set flag takes them.
	Set []string
	// Envs are environments written in Go. A study names them as it names built-ins.
	Envs []envs.Env
	// AllowsNoValue takes an environment in Python that lacks its `value`. No run of it may be trained.
	AllowsNoValue bool
}

// Load reads a built-in study by name, or a study file by path. An environment in Python stands for the
// study of it that has all the defaults. Load checks all that can be checked before training, for which
// it runs such an environment's code. An error in a file names file, line and key.
func Load(name string, options LoadOptions) (*Study, error) {
	if isInPython(name) {
		return LoadEnv(name, options)
	}
	if err := refuseOtherFile(name); err != nil {
		return nil, err
	}
	source, err := configs.Find(configs.Study, name, "")
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(source.Path, source.Data)
	if err != nil {
		return nil, err
	}
	if root.Subject() == document.Python {
		return LoadEnv(name, options)
	}
	return load(root, filepath.Dir(source.Path), options)
}

// LoadEnv returns the study of one environment that has all the defaults.
func LoadEnv(name string, options LoadOptions) (*Study, error) {
	text, err := json.Marshal(map[string]string{"name": name, "env": name})
	if err != nil {
		return nil, err
	}
	// Paths start from the folder of whatever a value is said to come from.
	root, err := document.ParseFlag(lo.Ternary(isInPython(name), "", name), "", string(text))
	if err != nil {
		return nil, err
	}
	return load(root, "", options)
}

// LoadStudyOrEnv is [LoadEnv] for the name or path of an environment, and else [Load].
func LoadStudyOrEnv(name string, options LoadOptions) (*Study, error) {
	if isEnv(name, options.Envs) {
		return LoadEnv(name, options)
	}
	_, err := os.Stat(name)
	builtins := configs.AllNames()
	if err != nil && name != "-" && filepath.Ext(name) == "" && !slices.Contains(builtins, name) {
		return nil, fmt.Errorf("no file %s, and %s", name, document.Unknown("built-in", name, builtins))
	}
	return Load(name, options)
}

// isEnv reports whether a name or a path is that of an environment. Anything unreadable
// counts as a study, whose loader will say what is wrong.
func isEnv(name string, custom []envs.Env) bool {
	isBuiltin := slices.Contains(configs.Names(configs.Env), name)
	if isBuiltin || isInPython(name) || slices.ContainsFunc(custom, named(name)) {
		return true
	}
	file, err := configs.Find(configs.Study, name, "")
	if err != nil {
		return false
	}
	root, err := document.Parse(file.Path, file.Data)
	return err == nil && root.Subject() != document.Study
}

// load reads a study whose relative paths start from dir.
func load(root *document.Value, dir string, options LoadOptions) (*Study, error) {
	overrides, err := applyOverrides(root, options.Set)
	if err != nil {
		return nil, err
	}
	file := studyFile{Flags: failure.DefaultThresholds()}
	if err := root.Decode(&file); err != nil {
		return nil, err
	}
	if err := file.validate(); err != nil {
		return nil, root.Locate(err)
	}
	study := &Study{
		Name:   file.Name,
		Flags:  file.Flags,
		groups: map[string][]string{},
		extras: map[string][]string{},
		tasks:  map[string]*oracles.Task{},
		rows:   map[string]*records.Rows{},
	}
	study.Seeds, err = readSeeds(file.Seeds)
	if err != nil {
		return nil, err
	}
	reader := envReader{dir: dir, custom: options.Envs}
	reader.python.AllowsNoValue = options.AllowsNoValue
	if slices.Contains(overrides.keys, "env") {
		reader.dir = "" // A path on the command line starts from the working directory.
	}
	reader.grid, err = takeEnvGrid(file.Sweep, overrides.envNumbers)
	if err != nil {
		return nil, err
	}
	design, err := readDesign(&file, overrides)
	if err != nil {
		return nil, err
	}
	tasks, err := reader.readAll(file.Env)
	if err != nil {
		return nil, err
	}
	if root.Get("name").Text == file.Env.Text && tasks[0].Live() != nil { // A path would be a poor name.
		file.Name, _, _ = strings.Cut(tasks[0].Spec().Name, "[")
		study.Name = file.Name
	}
	if err := checkSize(root, design.size()*float64(len(tasks)), len(study.Seeds)); err != nil {
		return nil, err
	}
	study.Conditions, err = design.conditions(root, tasks)
	if err != nil {
		return nil, err
	}
	study.Warnings = slices.Concat(root.Warnings(), reader.warnings, overrides.warnings, design.warnings)
	study.design = design
	study.Space = design.space
	study.describe(&file, design)
	if study.manifest.Figures, err = study.readFigures(file.Figures); err != nil {
		return nil, err
	}
	claims, err := readClaims(file.Claims, study, design, overrides)
	if err != nil {
		return nil, err
	}
	study.Warnings = append(study.Warnings, comparison.TooFewSeeds(study.manifest.Claims, len(study.Seeds))...)
	if err := design.robustness.vary(study, design, root); err != nil {
		return nil, err
	}
	study.resolved, err = resolve(&file, study, tasks, design, claims)
	return study, err
}

// checkSize takes the conditions as a float, since the points of a grid may overflow an int.
func checkSize(root *document.Value, conditions float64, seeds int) error {
	if conditions > maxConditions || conditions*float64(seeds) > maxRuns {
		return root.Errorf("the study has %.0f conditions of %d seeds; the limits are %d conditions and %d runs",
			conditions, seeds, maxConditions, maxRuns)
	}
	return nil
}

// describe fills in the manifest, and the groups and metrics that claims may name.
func (s *Study) describe(file *studyFile, d *design) {
	s.manifest = records.Manifest{
		Version:     storing.Version(),
		Study:       s.Name,
		Description: file.Description,
		Flags:       file.Flags,
		Seeds:       s.Seeds,
	}
	for _, c := range s.Conditions {
		env := c.Task().Spec().Name
		if s.groups[env] == nil {
			s.describeEnv(c.Task().HeldOut())
			s.extras[env] = append(s.extras[env], lo.Keys(d.metrics)...)
		}
		s.manifest.Conditions = append(s.manifest.Conditions, s.describeCondition(c, d.points[c]))
	}
}

// describeEnv takes the task on the cases that are evaluated on.
func (s *Study) describeEnv(task *oracles.Task) {
	spec := task.Spec()
	s.tasks[spec.Name] = task
	for _, group := range append([]envs.Group{envs.All}, task.Groups()...) {
		s.groups[spec.Name] = append(s.groups[spec.Name], group.String())
	}
	s.extras[spec.Name] = storing.ExtraMetrics(task)
	s.Warnings = append(s.Warnings, spec.Warnings...)
	if none := storing.NoOracle(task); none != nil && !none.InPython {
		s.Warnings = append(s.Warnings, none.Why+". Regret, the audit and all else that needs one are left out")
	}
	if rows := holdout.Describe(task); rows != nil {
		s.rows[spec.Name] = rows
		s.Warnings = append(s.Warnings, rows.Warnings...)
	}
}

func (s *Study) describeCondition(c *experiments.Condition, point layer) records.Condition {
	spec := c.Task().Spec()
	return records.Condition{
		Label:      c.Label(),
		Env:        spec.Name,
		Arm:        c.Arm(),
		Point:      lo.SliceToMap(point, func(a assignment) (string, any) { return a.key(), a.value }),
		Settings:   c.SettingsJSON(),
		EnvVersion: spec.Version,
		Rows:       s.rows[spec.Name],
		NoOracle:   storing.NoOracle(c.Task().HeldOut()),
	}
}
