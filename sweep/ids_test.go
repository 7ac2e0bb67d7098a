package sweep_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/sweep"
)

// Stored runs resume by their ids, so ids.txt is never written again.
func TestRunsKeepTheirIDs(t *testing.T) {
	var found strings.Builder
	for _, file := range []string{"testdata/ids.yaml", "testdata/model_ids.yaml"} {
		study, err := sweep.Load(file, sweep.LoadOptions{})
		require.NoError(t, err)
		for _, run := range study.Runs() {
			fmt.Fprintln(&found, run.ID(), run.Condition.Label(), run.Condition.SettingsJSON())
		}
	}
	pinned, err := os.ReadFile("testdata/ids.txt")
	require.NoError(t, err)
	assert.Equal(t, string(pinned), found.String())
}
