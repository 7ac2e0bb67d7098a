package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/sweep"
)

func listCommand(program Options) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the built-in studies, environments and reward terms",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return showBuiltins(program, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of tables")
	return cmd
}

func showBuiltins(program Options, asJSON bool) error {
	studies, err := describeBuiltins(configs.Study)
	if err != nil {
		return failed(err)
	}
	environments, err := describeBuiltins(configs.Env)
	if err != nil {
		return failed(err)
	}
	for _, env := range program.Envs {
		environments = append(environments, builtin{Name: env.Spec().Name, Summary: "Written in Go."})
	}
	terms := sweep.Terms()
	if asJSON {
		return printJSON(map[string]any{"studies": studies, "envs": environments, "terms": terms})
	}
	termTable := newTable(3, "reward term", "options", "")
	for _, term := range terms {
		options := slices.Sorted(maps.Keys(term.Options))
		termTable.add(term.Name, strings.Join(options, ", "), term.Summary)
	}
	return printText(fmt.Sprintf("%s\n%s\n%s",
		builtinTable(configs.Study, studies), builtinTable(configs.Env, environments), termTable))
}

type builtin struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

func describeBuiltins(kind configs.Kind) ([]builtin, error) {
	var all []builtin
	for _, name := range configs.Names(kind) {
		file, err := configs.Find(kind, name, "")
		if err != nil {
			return nil, err
		}
		root, err := document.Parse(file.Path, file.Data)
		if err != nil {
			return nil, err
		}
		all = append(all, builtin{Name: name, Summary: root.Get("description").Text})
	}
	return all, nil
}

func builtinTable(kind configs.Kind, all []builtin) *table {
	text := newTable(2, string(kind), "")
	for _, entry := range all {
		text.add(entry.Name, entry.Summary)
	}
	return text
}
