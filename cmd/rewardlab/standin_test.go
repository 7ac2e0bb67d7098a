//go:build cuda && standin

package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rewardlab/rewardlab/internal/scripttest"
)

func TestStandInScripts(t *testing.T) {
	scripttest.Run(t, "testdata/standin", func(env *testscript.Env) error {
		env.Setenv("LD_LIBRARY_PATH", os.Getenv("LD_LIBRARY_PATH"))
		return nil
	})
}
