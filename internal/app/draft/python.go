package draft

import (
	"bytes"
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/internal/python"
)

//go:embed python.yaml.tmpl
var pythonTemplate string

// pythonDraft is what playing has shown of an environment in Python.
type pythonDraft struct {
	live.Findings
	Name, Code, Path string
	// Lacks is a key without which it could not be played.
	Lacks string
}

// InPython returns the file of an environment in Python, for a folder, with what playing it has found.
// If it cannot be played without some further key, a warning says so.
func InPython(code, folder string) (text []byte, warnings []string, err error) {
	given := &document.Value{Kind: document.Scalar, Text: code}
	d := pythonDraft{Name: live.DefaultName(code), Code: code}
	d.Findings, err = live.Inspect(given.Under("python"))
	if err != nil {
		d.Lacks, _ = lo.Find([]string{"actions", "max_turns", "observe", "reuse"}, func(key string) bool {
			return strings.Contains(err.Error(), "`"+key)
		})
		if d.Lacks == "" {
			return nil, nil, err
		}
		warnings = append(warnings, err.Error())
	}
	if err := d.locate(folder); err != nil {
		return nil, nil, err
	}
	functions := template.FuncMap{"text": asYAML, "list": someOf}
	page := template.Must(template.New("").Funcs(functions).Parse(pythonTemplate))
	var written bytes.Buffer
	err = page.Execute(&written, d)
	return written.Bytes(), warnings, err
}

// locate lets a file in a folder find code that was named from the working directory.
func (d *pythonDraft) locate(folder string) error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	if folder, err = filepath.Abs(folder); err != nil || folder == here {
		return err
	}
	d.Path = here
	if back, err := filepath.Rel(folder, here); err == nil {
		d.Path = filepath.ToSlash(back)
	}
	if python.InFile(d.Code) && !filepath.IsAbs(d.Code) {
		d.Code = path.Join(d.Path, d.Code)
	}
	return nil
}

// someOf lists the first of some names, on one line.
func someOf(names []string) string {
	const shown = 40
	quoted := lo.Map(lo.Slice(names, 0, shown), func(name string, _ int) string { return asYAML(name) })
	return strings.Join(quoted, ", ") + lo.Ternary(len(names) > shown, ", ...", "")
}
