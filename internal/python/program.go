package python

import (
	"cmp"
	"embed"
	"encoding/json"
	"os"
	"os/exec"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/worker"
)

//go:embed rewardlab_worker/*.py
var program embed.FS

func sourceOf(module string) string {
	return string(lo.Must(program.ReadFile("rewardlab_worker/" + module + ".py")))
}

// command returns the command of a worker. With -B, Python keeps no bytecode that could outlive an
// edit. The function's name is there for whoever lists the processes.
func command(f *Function, statusFile string) *exec.Cmd {
	cmd := worker.Command("-B", "-u", "-c", sourceOf("__init__"), statusFile, f.shortName())
	modules := lo.Must(json.Marshal(map[string]string{
		"episodes": sourceOf("episodes"),
		"callers":  sourceOf("callers"),
		"files":    sourceOf("files"),
		"main":     sourceOf("main"),
	}))
	// Every worker must put a set of names in the same order.
	hashSeed := cmp.Or(os.Getenv("PYTHONHASHSEED"), "0")
	cmd.Env = append(os.Environ(), "REWARDLAB_WORKER="+string(modules), "PYTHONHASHSEED="+hashSeed)
	return cmd
}
