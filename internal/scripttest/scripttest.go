// Package scripttest runs test scripts against the rewardlab command.
package scripttest

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Main runs a package's tests, with main as the scripts' rewardlab command.
func Main(m *testing.M, main func()) { testscript.Main(m, map[string]func(){"rewardlab": main}) }

// Run runs the scripts in dir, which share a cache of their own. The setup may be nil.
func Run(t *testing.T, dir string, setup func(*testscript.Env) error) {
	t.Helper()
	solved := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REWARDLAB_CACHE", solved)
			if setup == nil {
				return nil
			}
			return setup(env)
		},
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// prints LINE finds a line in the last command's output, with figures that are nearly the same.
			"prints": func(ts *testscript.TestScript, _ bool, args []string) {
				if !prints(ts.ReadFile("stdout"), args[0]) {
					ts.Fatalf("no line is near enough")
				}
			},
			// status N COMMAND... runs a command that must end with that exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				var exit *exec.ExitError
				if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) ||
					strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
		},
	})
}
