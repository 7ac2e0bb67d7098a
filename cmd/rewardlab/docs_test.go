//go:build !cuda

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/document"
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// Each page becomes a script that runs its rewardlab commands and loads its YAML.
func TestTheDocsExamplesWork(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	dir, examples := t.TempDir(), 0
	for _, page := range append(pages, "../../README.md") {
		var commands, files string
		for i, block := range regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```").FindAllStringSubmatch(readPage(t, page), -1) {
			if block[1] == "yaml" {
				command := map[bool]string{true: "oracle", false: "run --dry-run"}[strings.Contains(block[2], "\nfindings:")]
				commands += fmt.Sprintf("exec rewardlab %s %d.yaml\n", command, i)
				files += fmt.Sprintf("-- %d.yaml --\n%s", i, block[2])
			}
			for line := range strings.Lines(block[2]) {
				if strings.HasPrefix(line, "rewardlab ") {
					commands += "exec " + line
				}
			}
		}
		examples += strings.Count(commands, "\n")
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(page)+".txtar"), []byte(commands+files), 0o666))
	}
	require.GreaterOrEqual(t, examples, 7)
	runScripts(t, dir, nil)
}

func TestTheDocsListEverySetting(t *testing.T) {
	defaults := experiments.DefaultSettings()
	defaults.Reward = nil
	sections, err := document.ToMap(defaults)
	require.NoError(t, err)
	page := readPage(t, "../../docs/studies.md")
	for section, keys := range sections {
		for key := range keys.(map[string]any) {
			assert.Contains(t, page, fmt.Sprintf("| `%s.%s` |", section, key))
		}
	}
}
