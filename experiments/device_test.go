package experiments_test

import (
	"testing"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/runtest"
)

func TestCPUFailsOnlyTheRunsThatGoWrong(t *testing.T) {
	runtest.RequireFailuresAreIsolated(t, experiments.CPU(2))
}
