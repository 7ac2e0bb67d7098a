package docs_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/cli"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/scripttest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/sweep"
)

func TestMain(m *testing.M) { scripttest.Main(m, func() { cli.Main(cli.Options{}) }) }

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// Each page becomes a script that runs its rewardlab commands and its YAML.
func TestTheDocsExamplesWork(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	dir := t.TempDir()
	examples := 0
	for _, page := range append(pages, "../README.md") {
		script := scriptOf(readPage(t, page))
		examples += strings.Count(script, "exec rewardlab ")
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(page)+".txtar"), []byte(script), 0o666))
	}
	require.GreaterOrEqual(t, examples, 7)
	scripttest.Run(t, dir, nil)
}

func scriptOf(page string) string {
	var commands, files string
	blocks := regexp.MustCompile("(?s)```(sh|console|yaml)\n(.*?)```").FindAllStringSubmatch(page, -1)
	for i, block := range blocks {
		text := block[2]
		// A file that begins with its own name is for the page's commands to use.
		named := regexp.MustCompile(`^# (\S+\.yaml)\n`).FindStringSubmatch(text)
		switch {
		case block[1] != "yaml":
			commands += commandsOf(text, block[1] == "console")
		case named != nil:
			files += fmt.Sprintf("-- %s --\n%s", named[1], text)
		default:
			commands += fmt.Sprintf("exec rewardlab %s %d.yaml\n", commandFor(text, i), i)
			files += fmt.Sprintf("-- %d.yaml --\n%s", i, text)
		}
	}
	return commands + files
}

// commandFor trains a study briefly, and solves an environment.
func commandFor(file string, number int) string {
	const briefly = "--set seeds=2 --set train.updates=2 --set start.steps=2 --set eval.cases=4 --no-report"
	if strings.Contains(file, "\nenv:") {
		return fmt.Sprintf("run %s --out out%d", briefly, number)
	}
	return "oracle"
}

// commandsOf runs a block's commands. Each must print the lines that are shown under it.
func commandsOf(block string, showsOutput bool) (script string) {
	for line := range strings.Lines(block) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "$ "))
		switch {
		case strings.HasPrefix(line, "rewardlab audit ") && !showsOutput && !strings.Contains(line, "--exact"):
			script += "exec " + line + " --remedy-runs 24\n" // No figure is shown that more runs would change.
		case strings.HasPrefix(line, "rewardlab "):
			script += "exec " + line + "\n"
		case showsOutput && line != "...":
			script += "prints '" + strings.ReplaceAll(line, "'", "''") + "'\n"
		}
	}
	return script
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../README.md") {
		prose := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(readPage(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchorsOf(readPage(t, target)), link[2], "%s links to %s", page, target)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// The examples have tests of their own.
func TestTheGuidesGoIsFromTheExamples(t *testing.T) {
	files, err := filepath.Glob("../examples/*/*.go")
	require.NoError(t, err)
	source := ""
	for _, file := range files {
		source += readPage(t, file)
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readPage(t, "extending.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.True(t, strings.Contains(source, block[1]), block[1])
	}
}

func TestTheDocsListEveryTerm(t *testing.T) {
	page := readPage(t, "rewards.md")
	for _, term := range sweep.Terms() {
		assert.True(t, strings.Contains(page, "| `"+term.Name+"`"), term.Name)
	}
}

func TestTheDocsListEverySetting(t *testing.T) {
	page := readPage(t, "studies.md")
	for section := range reflect.TypeFor[settings.Settings]().Fields() {
		if section.Type.Kind() != reflect.Struct {
			continue
		}
		for field := range section.Type.Fields() {
			key := document.FieldKey(section) + "." + document.FieldKey(field)
			assert.True(t, document.FieldKey(field) == "" || strings.Contains(page, "| `"+key+"` |"), key)
		}
	}
}
