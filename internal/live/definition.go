package live

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/python"
)

// The limits on an environment.
const (
	maxActions = 4096 // as the worker has it
	maxTurns   = 10_000
	// maxUndeclaredTurns is how long an episode may go on where neither the study nor the code sets a limit.
	maxUndeclaredTurns  = 1000
	maxObservationBytes = 64 << 10 // as JSON
	maxCases            = 100_000
)

// ownReturn is the `value` that stands for the sum of the environment's own rewards.
const ownReturn = "return"

const defaultTimeout = 60

// keys are those of a file; docs/your-environment.md describes each.
type keys[Data any] struct {
	Name         string  `json:"name,omitempty"`
	Description  string  `json:"description,omitempty" file:"blank"`
	Python       string  `json:"python" file:"required"`
	Path         string  `json:"path,omitempty" path:"true"`
	Args         Data    `json:"args,omitempty" file:"blank"`
	Value        string  `json:"value,omitempty" file:"blank"`
	Group        string  `json:"group,omitempty" file:"blank"`
	MaxTurns     int     `json:"max_turns,omitempty"`
	Actions      Data    `json:"actions,omitempty"`
	ActionNames  Data    `json:"action_names,omitempty"`
	Texts        Data    `json:"texts,omitempty"`
	Cases        Data    `json:"cases,omitempty"`
	Observe      string  `json:"observe,omitempty"`
	Instructions string  `json:"instructions,omitempty" file:"blank"`
	Reuse        bool    `json:"reuse"`
	Timeout      float64 `json:"timeout"`
}

// functionKeys returns the texts that may name a function. So may `actions`, which is not always a text.
func (k *keys[Data]) functionKeys() map[string]*string {
	return map[string]*string{"value": &k.Value, "group": &k.Group, "observe": &k.Observe}
}

// definition is a checked file, whose paths are absolute and whose code and cases have been read.
type definition struct {
	keys[json.RawMessage]
	code      python.Code
	functions map[string]python.Code // by the key that names each
	names     map[string]string      // of actions
	cases     *caseList              // nil if a case is a seed
}

var inModule = regexp.MustCompile(`^[\pL_][\w.]+:[^\s\\]+$`)

// IsName reports whether a text names an environment in Python: FILE.py:NAME, module:NAME or package:ID.
func IsName(text string) bool { return python.InFile(text) || inModule.MatchString(text) }

var withID = regexp.MustCompile(`^(gym:|[\w.]+:.*[-:/])`)

// IsRegistered reports whether a name is an id for a package's function `make`, as gym:Taxi-v4 and
// textarena:Bandit-v0 are. An id has something in it that no name in Python can.
func IsRegistered(name string) bool { return !python.InFile(name) && withID.MatchString(name) }

func readDefinition(v *document.Value) (*definition, error) {
	typed := keys[*document.Value]{Reuse: true, Timeout: defaultTimeout}
	if err := v.Decode(&typed); err != nil {
		return nil, err
	}
	if err := checkTypes(v, &typed); err != nil {
		return nil, err
	}
	d := &definition{functions: map[string]python.Code{}, keys: keys[json.RawMessage]{
		Description:  typed.Description,
		Args:         typed.Args.JSON(),
		Value:        typed.Value,
		Group:        typed.Group,
		MaxTurns:     typed.MaxTurns,
		Actions:      typed.Actions.JSON(),
		ActionNames:  typed.ActionNames.JSON(),
		Instructions: typed.Instructions,
		Reuse:        typed.Reuse,
		Timeout:      typed.Timeout,
	}}
	folder, err := v.Get("python").Folder()
	d.Path = cmp.Or(typed.Path, folder)
	d.Name = cmp.Or(typed.Name, DefaultName(typed.Python))
	return d, cmp.Or(err, d.readCode(v.Get("python")), d.readFunctions(v), d.readNames(typed.ActionNames),
		d.readTexts(typed.Texts), d.readCases(typed.Cases))
}

// DefaultName is that of the class or function, or the id that is registered.
func DefaultName(code string) string {
	name := strings.TrimSpace(code[strings.LastIndexAny(code, ":/")+1:])
	return lo.Ternary(IsRegistered(code), name, strings.ToLower(name))
}

func checkTypes(v *document.Value, typed *keys[*document.Value]) error {
	if _, err := typed.Args.Entries(); err != nil {
		return err
	}
	if typed.Actions != nil && typed.Actions.Kind != document.Scalar && len(typed.Actions.Items) == 0 {
		return typed.Actions.Errorf("needs at least one action")
	}
	outOfRange := document.Within(document.At("timeout"), typed.Timeout, 0.01, 86_400)
	if v.Get("max_turns") != nil {
		outOfRange = cmp.Or(outOfRange, document.Within(document.At("max_turns"), typed.MaxTurns, 1, maxTurns))
	}
	if outOfRange != nil {
		return v.Locate(outOfRange)
	}
	return typed.Args.RefuseDoubtful()
}

func (d *definition) readCode(v *document.Value) (err error) {
	if python.InFile(v.Text) {
		d.code, d.Python, err = readFile(v)
		return err
	}
	if !IsName(v.Text) {
		return v.Errorf("expected FILE.py:NAME, module:NAME or gym:ID, as in desk.py:Desk, not %q", v.Text)
	}
	d.Python = v.Text
	d.code.Module, d.code.Name, _ = strings.Cut(v.Text, ":")
	return nil
}

// readFile reads FILE.py:NAME, and also returns that with the file's whole path.
func readFile(v *document.Value) (code python.Code, absolute string, err error) {
	absolute, err = v.AbsolutePath()
	if err == nil {
		code, err = python.ReadCode(absolute)
	}
	if err != nil {
		return code, "", v.Errorf("%v", err)
	}
	return code, absolute, nil
}

// readFunctions reads those of the keys that name one. `value` and `group` may name a field instead.
func (d *definition) readFunctions(v *document.Value) error {
	var actions string
	texts := d.functionKeys()
	texts["actions"] = &actions
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		given := v.Get(key)
		if given == nil || given.Kind != document.Scalar {
			continue
		}
		if mayBeField := key == "value" || key == "group"; mayBeField && !strings.Contains(given.Text, ".py") {
			continue
		}
		var err error
		if d.functions[key], *texts[key], err = readFile(given); err != nil {
			return err
		}
	}
	if actions != "" {
		d.Actions = lo.Must(json.Marshal(actions))
	}
	return nil
}

// readNames takes a list, in the order of the numbers from 0, or a map.
func (d *definition) readNames(v *document.Value) error {
	d.names = map[string]string{}
	if v == nil {
		return nil
	}
	if v.Kind == document.Map {
		return v.Decode(&d.names)
	}
	var names []string
	err := v.Decode(&names)
	for number, name := range names {
		d.names[strconv.Itoa(number)] = name
	}
	return err
}

// hasOpenActions reports whether a function says which actions are open at each step.
func (d *definition) hasOpenActions() bool { return lo.HasKey(d.functions, "actions") }

// version hashes all that decides an episode. Content stands in for each path, so a study may move.
func (d *definition) version(moduleDigest string) string {
	meaning := d.keys
	meaning.Description = ""
	meaning.Instructions = ""
	meaning.Path = ""
	meaning.Timeout = 0
	meaning.Python = d.code.Identity() + moduleDigest
	meaning.Args = withSortedKeys(d.Args)
	texts := meaning.functionKeys()
	for key, code := range d.functions {
		if key == "actions" {
			meaning.Actions = lo.Must(json.Marshal(code.Identity()))
		} else {
			*texts[key] = code.Identity()
		}
	}
	if d.cases != nil {
		meaning.Cases = lo.Must(json.Marshal(d.cases.keywords))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(lo.Must(json.Marshal(meaning))))
}
