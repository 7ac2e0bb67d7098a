package docs_test

import (
	"os/exec"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPackageImportsOnlyFromItsFloorAndThoseBelow(t *testing.T) {
	floors := map[string]int{}
	rows := regexp.MustCompile(`(?m)^\| (\d+) \| ([^|]+) \|`)
	for _, row := range rows.FindAllStringSubmatch(readPage(t, "development.md"), -1) {
		for _, folder := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row[2], -1) {
			floors[folder[1]] = lo.Must(strconv.Atoi(row[1]))
		}
	}
	floorOf := func(folder string) int {
		for folder != "." && floors[folder] == 0 {
			folder = path.Dir(folder)
		}
		return floors[folder]
	}
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listed)) {
		own := lo.FilterMap(strings.Fields(line), func(name string, _ int) (string, bool) {
			return strings.CutPrefix(name, "github.com/rewardlab/rewardlab/")
		})
		assert.NotZero(t, floorOf(own[0]), "%s is not on the map", own[0])
		for _, imported := range own[1:] {
			assert.LessOrEqual(t, floorOf(imported), floorOf(own[0]), "%s imports %s", own[0], imported)
		}
	}
}
