package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/app/draft"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
	"github.com/rewardlab/rewardlab/internal/live"
)

func initCommand(program Options) *cobra.Command {
	var out, state string
	cmd := &cobra.Command{
		Use:   "init NAME|TABLE|FILE.py:NAME",
		Short: "Write a commented study or environment to edit, from a built-in, a table of cases or your own code",
		Example: `  rewardlab init quickstart --out my-study.yaml
  rewardlab init cases.csv --state diagnosis
  rewardlab init desk.py:Desk`,
		Args: oneArgument("built-in's name, table or environment in Python"),
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			switch {
			case state != "":
				return draftEnv(name, state, out)
			case live.IsName(name):
				return draftInPython(name, out)
			case strings.HasSuffix(name, ".py"):
				return fmt.Errorf("name the environment's class too, as in %s:NAME", name)
			case sheet.IsTable(name):
				return errors.New("a table needs --state COLUMN, the column that has each case's true state")
			case slices.ContainsFunc(program.Envs, func(env envs.Env) bool { return env.Spec().Name == name }):
				return fmt.Errorf("%s is written in Go, so there is no file to copy", name)
			default:
				return copyBuiltin(name, out)
			}
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "`file` to write, or - for standard output (default NAME.yaml)")
	cmd.Flags().StringVar(&state, "state", "", "of a table, the `column` that has each case's true state")
	return cmd
}

func draftEnv(table, state, out string) error {
	out = cmp.Or(out, draft.Name(table)+".yaml")
	text, warnings, err := draft.Env(table, state, filepath.Dir(out))
	if err != nil {
		return err
	}
	warn(warnings...)
	return writeNew(out, text, "oracle")
}

func draftInPython(code, out string) error {
	out = cmp.Or(out, live.DefaultName(code)+".yaml")
	text, warnings, err := draft.InPython(code, filepath.Dir(out))
	if err != nil {
		return err
	}
	warn(warnings...)
	return writeNew(out, text, "audit")
}

func copyBuiltin(name, out string) error {
	kind := configs.Study
	command := "run"
	if !slices.Contains(configs.Names(kind), name) {
		kind = configs.Env
		command = "oracle"
	}
	if !slices.Contains(configs.Names(kind), name) {
		return errors.New(document.Unknown("built-in", name, configs.AllNames()))
	}
	source, err := configs.Find(kind, name, "")
	if err != nil {
		return failed(err)
	}
	return writeNew(cmp.Or(out, source.Path), source.Data, command)
}

// writeNew replaces no file, and leaves none if it fails. It names the command to try next.
func writeNew(out string, text []byte, command string) error {
	if out == "-" {
		return printText(string(text))
	}
	file, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; choose another file with --out", out)
	}
	if err != nil {
		return failed(err)
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		return failed(errors.Join(err, os.Remove(out)))
	}
	note("Wrote %s. Edit it, then: rewardlab %s %[1]s", out, command)
	return nil
}
