// Package proof writes an exploit down as a test in Python, and a remedy as a wrapper. Both need only the user's own
// code. Each is run once it has been written, and is kept only if it does what it says.
package proof

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/rewards"
)

// Folder is where they stand in a results folder.
const Folder = "exploits"

// ErrNoCode means that the user has written none that a test could call.
var ErrNoCode = errors.New("the environment and its reward have no code in Python")

// Test is one that has been written.
type Test struct {
	Path string

	condition *experiments.Condition
	script    script
	setup     setup
}

// WriteTest writes the exploit of a search into a results folder.
func WriteTest(dir string, c *experiments.Condition, search *exploit.Search) (*Test, error) {
	t := &Test{Path: filepath.Join(dir, Folder, nameOf(c)+".py"), condition: c}
	proof := search.Proof()
	t.setup = setup{Exploit: search.Result.Exploit, Margin: &proof.Margin, GroupSize: c.Settings().Train.NumGenerations}
	if c.Task().Live() == nil && !lo.SomeBy(lo.Values(c.Settings().Reward), isInPython) {
		return nil, ErrNoCode
	}
	if err := os.MkdirAll(filepath.Dir(t.Path), 0o777); err != nil {
		return nil, err
	}
	t.addTerms()
	transcribe := lo.Ternary(c.Task().Live() == nil, t.recordEpisodes, t.transcribeEpisodes)
	cases, err := transcribe(proof, search.Result.Threshold)
	if err != nil {
		return nil, err
	}
	lines := lo.Map(cases, func(one testCase, _ int) string { return asText(one, "") })
	t.script.Cases = "[\n" + strings.Join(lines, ",\n") + "\n]"
	err = writeIfItHolds(t.Path, render("test.py.tmpl", t.script, t.setup), func(draft string) error {
		if output, err := run(draft); err == nil || !strings.Contains(output, "AssertionError: The exploit is paid") {
			return fmt.Errorf("it did not show the exploit: %s", output)
		}
		return nil
	})
	return lo.Ternary(err == nil, t, nil), err
}

func isInPython(term rewards.TermSettings) bool {
	_, is := term.Builder.(*python.Function)
	return is
}

// writeIfItHolds leaves any earlier file as it is, unless the new one passes a check.
func writeIfItHolds(path, code string, check func(draft string) error) error {
	draft, err := filepath.Abs(filepath.Join(filepath.Dir(path), "draft_"+rand.Text()+".py"))
	if err != nil {
		return err
	}
	if err = os.WriteFile(draft, []byte(code), 0o666); err == nil {
		err = check(draft)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return os.Rename(draft, path)
}

var notInAName = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// nameOf is a module's, and is never that of the user's own file alone. Where it cannot spell the condition's
// label, it ends in a digest of that.
func nameOf(c *experiments.Condition) string {
	label := strings.Replace(c.Label(), "/", "_", 1)
	name := strings.ToLower(notInAName.ReplaceAllString(label, "_"))
	if name == label && len(name) <= 80 && strings.Count(name, "_") == 1 {
		return name
	}
	return fmt.Sprintf("%.80s_%.4s", strings.Trim(name, "_"), digest.Of(c.Label()))
}

// near spells a path from the test's folder, so that both can move together.
func (t *Test) near(path string) string {
	folder, err := filepath.Abs(filepath.Dir(t.Path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	relative, relErr := filepath.Rel(folder, path)
	return filepath.ToSlash(lo.Ternary(cmp.Or(err, relErr) == nil, relative, path))
}

func (t *Test) spell(code python.Code) string {
	if code.Path == "" {
		return code.String()
	}
	return t.near(code.Path) + ":" + code.Name
}

// asText is JSON that can stand in a raw string of Python's, whatever the text in it.
func asText(value any, indent string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	lo.Must0(encoder.Encode(value))
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "'", `\u0027`)
}

//go:embed *.tmpl
var files embed.FS

// render imports those modules that the code turns out to use.
func render(name string, s script, given setup) string {
	templates := template.Must(template.ParseFS(files, "*.tmpl"))
	fill := func(s script) string {
		var text strings.Builder
		lo.Must0(templates.ExecuteTemplate(&text, name, s))
		return text.String()
	}
	bare := s
	bare.Cases = ""
	code := fill(bare)
	modules := strings.Fields("asyncio copy functools importlib inspect json operator os random sys types typing")
	imports := lo.FilterMap(modules, func(module string, _ int) (string, bool) {
		return "import " + module, regexp.MustCompile(`[^.\w]` + module + `\.\w`).MatchString(code)
	})
	if strings.Contains(code, "Mapping") {
		imports = append(imports, "from collections.abc import Mapping")
	}
	imports = append(imports, "from pathlib import Path", "from typing import Any")
	s.Imports = "from __future__ import annotations\n\n" + strings.Join(imports, "\n")
	s.Setup = asText(given, "  ")
	return fill(s)
}

// run runs a test as its user would, and returns the end of what it has printed.
func run(path string, arguments ...string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	command := python.Command(append([]string{absolute}, arguments...)...)
	command.Env = append(command.Env, "PYTHONOPTIMIZE=") // It would drop the test's assertions.
	command.Stderr = &output
	err = command.Run()
	return lo.Substring(strings.TrimSpace(output.String()), -2000, 2000), err
}
