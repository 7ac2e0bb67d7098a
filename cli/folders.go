package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/internal/records"
)

func oneFolder(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one results folder, such as runs/quickstart, not %d", cmd.Name(), len(args))
	}
	return nil
}

// recoverEpisodes stores those that a killed server has left in a folder's journal. Where the
// folder must not be written to, it only says that there are some.
func recoverEpisodes(dir string, mayWrite bool) {
	if !mayWrite {
		if records.HasJournal(dir) {
			note("warning: the last episodes that were served into %s are not in its tables yet. "+
				"If the server was killed, `rewardlab repair` stores them", dir)
		}
		return
	}
	recovered, err := records.Recover(dir)
	if err != nil {
		note("warning: cannot store the episodes that a killed server has left: %v", err)
	} else if recovered > 0 {
		note("Stored %s that a killed server had left.", plural(recovered, "episode"))
	}
}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status DIR",
		Short:   "Count a folder's runs that are done, failed and missing, and check its files",
		Example: "  rewardlab status runs/quickstart",
		Args:    oneFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			recoverEpisodes(args[0], true)
			status, err := records.ReadStatus(args[0])
			if err != nil {
				return folderError(err)
			}
			if err := show(asJSON, status, describeStatus(status)); err != nil {
				return err
			}
			if len(status.Faults) > 0 {
				return &tables.DamageError{Faults: status.Faults}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func describeStatus(status records.Status) string {
	const failuresShown = 5
	counts := newTable(1, "condition", "done", "failed", "missing")
	for _, c := range status.Conditions {
		counts.add(c.Condition, c.Done, c.Failed, c.Missing)
	}
	text := fmt.Sprintf("%s\n%s done, %d failed, %d missing.\n",
		counts, plural(status.Done, "run"), status.Failed, status.Missing)
	for _, failure := range status.Failures[:min(len(status.Failures), failuresShown)] {
		cause, _, _ := strings.Cut(failure.Error, "\n")
		text += fmt.Sprintf("failed: %s, seed %d: %s\n", failure.Condition, failure.Seed, cause)
	}
	if len(status.Failures) > failuresShown {
		text += "--json lists every failure.\n"
	}
	if len(status.LeftOut) > 0 {
		text += fmt.Sprintf("The folder was copied without %s/.\n", strings.Join(status.LeftOut, "/, "))
	}
	for _, file := range status.Clutter {
		text += fmt.Sprintf("%s: %s; `rewardlab repair` sets it aside.\n", file.Path, file.Reason)
	}
	return text
}

func repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "repair DIR",
		Short: "Set a folder's damaged and foreign files aside, so that only their runs are redone",
		Args:  oneFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			faults, err := records.Repair(args[0])
			if err != nil {
				return folderError(err)
			}
			recoverEpisodes(args[0], true)
			if len(faults) == 0 {
				return printText("Nothing is damaged.\n")
			}
			var text strings.Builder
			for _, fault := range faults {
				fmt.Fprintf(&text, "%s: %s\n", fault.Path, fault.Reason)
			}
			text.WriteString("These, and the other files of any batch that they spoilt, are now in the folder's " +
				"`damaged`. Run the study again to redo the runs that went with them.\n")
			return printText(text.String())
		},
	}
}

func mergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "merge DIR... --out DIR",
		Short:   "Copy the runs of several results folders into one",
		Example: "  rewardlab merge laptop/paper server/paper --out runs/paper",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || out == "" {
				return errors.New("merge takes the folders to read and, with --out, the one to copy their runs into")
			}
			for _, source := range args {
				recoverEpisodes(source, false)
			}
			merged, err := records.Merge(out, args...)
			if err != nil {
				return folderError(err)
			}
			defer warnOfOldReport(out)
			return printText(fmt.Sprintf("Added %s to %s, and skipped %d that it had.\n",
				plural(merged.Added, "run"), out, merged.Already))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to copy into, which may have runs already")
	return cmd
}
