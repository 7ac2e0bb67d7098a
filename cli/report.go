package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/analysis"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

func reportCommand() *cobra.Command {
	var asJSON bool
	var out string
	var figures figureFlags
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Write a folder's report.html, and each figure as SVG, PDF and PNG",
		Example: `  rewardlab report runs/quickstart
  rewardlab report runs/quickstart --width column --arms outcome,credit --label "credit=Dense credit"`,
		Args: oneFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			recoverEpisodes(args[0], out == "")
			study, err := analysis.Load(args[0])
			if err != nil {
				return folderError(err)
			}
			if figures.areGiven(cmd) {
				return figures.draw(cmd, study, args[0])
			}
			if err := showSummary(study, asJSON); err != nil {
				return err
			}
			if out != "" {
				return writePageAlone(study, out)
			}
			return writeReportAndFigures(study, args[0])
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the summary as JSON")
	cmd.Flags().StringVar(&out, "out", "", "write only the page, to this `file`, and leave the folder as it is")
	figures.add(cmd)
	return cmd
}

func writeReportAndFigures(study *analysis.Study, dir string) error {
	// With the folder there, the report draws the figures too.
	figures := filepath.Join(dir, "figures")
	if err := os.MkdirAll(figures, 0o777); err != nil {
		return failed(err)
	}
	page, err := study.WriteReport()
	if err == nil {
		note("Wrote %s, and each figure in %s.", page, figures)
		warnOfUnusedLabels(study)
	}
	return folderError(err)
}

func writePageAlone(study *analysis.Study, path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".html") {
		return fmt.Errorf("--out %s: expected a file whose name ends in .html", path)
	}
	page, err := study.Report()
	if err != nil {
		return folderError(err)
	}
	return failed(storing.ReplaceFile(path, page))
}

func exportCommand() *cobra.Command {
	var options analysis.ExportOptions
	var where []string
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Print one table as CSV, JSON, Parquet, Markdown or LaTeX",
		Long: "Print one table as CSV, JSON, Parquet, Markdown or LaTeX. The tables are:\n  " +
			strings.Join(analysis.Tables(), "\n  "),
		Example: `  rewardlab export runs/quickstart --table runs > runs.csv
  rewardlab export runs/quickstart --table overview --format latex
  rewardlab export runs/quickstart --where metric=value --columns condition,group,mean --format markdown`,
		Args: oneFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			options.Warn = func(warning string) { warn(warning) }
			options.Where = map[string][]string{}
			for _, filter := range where {
				column, value, found := strings.Cut(filter, "=")
				if !found {
					return fmt.Errorf("--where %s: expected COLUMN=VALUE, as in group=high", filter)
				}
				options.Where[column] = append(options.Where[column], value)
			}
			recoverEpisodes(args[0], !hasCaller()) // The package promises to write nothing on reading.
			study, err := analysis.Load(args[0])
			if err != nil {
				return folderError(err)
			}
			err = study.Export(os.Stdout, options)
			if errors.Is(err, analysis.ErrBadOption) {
				return err
			}
			showNotices(study)
			return folderError(err)
		},
	}
	cmd.Flags().StringVar(&options.Table, "table", "summary", "which `table`")
	cmd.Flags().StringVar(&options.Format, "format", "csv", "csv, json, parquet, markdown or latex")
	cmd.Flags().StringArrayVar(
		&where, "where", nil, "keep the rows with `COLUMN=VALUE`; repeat a column to allow several values",
	)
	cmd.Flags().StringSliceVar(&options.Columns, "columns", nil, "keep these `columns`, separated by commas")
	return cmd
}
