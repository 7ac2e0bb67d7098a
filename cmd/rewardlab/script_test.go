//go:build !cuda

package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rewardlab/rewardlab/internal/scripttest"
)

func TestScripts(t *testing.T) { scripttest.Run(t, "testdata", nil) }

func TestFoldersOfEveryFormatStillOpen(t *testing.T) {
	scripttest.Run(t, "testdata/formats", func(env *testscript.Env) error {
		return os.CopyFS(env.WorkDir, os.DirFS("testdata/formats"))
	})
}
