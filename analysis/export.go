package analysis

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/results"
)

// ExportOptions choose a table, part of it, and its format. docs/exports.md
// describes the tables.
type ExportOptions struct {
	Table string
	// Format is "csv", the default, "json", "parquet", "markdown" or "latex".
	Format string
	// Where keeps the rows that have, in each of these columns, one of its values.
	Where map[string][]string
	// Columns keeps only these, in this order.
	Columns []string
	// Warn, if set, is told of a value in Where that no row has.
	Warn func(warning string)
}

// ErrBadOption is wrapped by the error for a table, format, column or name that does not exist.
var ErrBadOption = errors.New("cannot export")

var formats = map[string]func(*bufio.Writer, tabular.Table) error{
	"csv":      tabular.CSV,
	"json":     tabular.JSON,
	"parquet":  tabular.Parquet,
	"markdown": tabular.Markdown,
	"latex":    tabular.LaTeX,
}

// prose escapes a paragraph, in the formats that have paragraphs.
var prose = map[string]func(string) string{"markdown": tabular.MarkdownText, "latex": tabular.LaTeXText}

var exportable = map[string]func(*Study) tabular.Table{
	"runs":            (*Study).runsTable,
	"conditions":      (*Study).conditionsTable,
	"summary":         func(s *Study) tabular.Table { return tabular.FromSlice(s.Summary()) },
	"comparisons":     func(s *Study) tabular.Table { return tabular.FromSlice(s.Comparisons()) },
	"claims":          func(s *Study) tabular.Table { return tabular.FromSlice(s.Claims()) },
	"robustness":      func(s *Study) tabular.Table { return tabular.FromSlice(s.Robustness()) },
	"curves":          func(s *Study) tabular.Table { return tabular.FromStructs("json", s.curves) },
	"overview":        (*Study).overviewTable,
	"verdicts":        (*Study).verdictsTable,
	"scores":          (*Study).scoresTable,
	"methods":         func(s *Study) tabular.Table { return tabular.New([]string{"methods"}, [][]any{{s.methods()}}) },
	"updates":         stored[results.Update],
	"terms":           stored[results.Term],
	"evals":           stored[results.Eval],
	"extra_evals":     stored[results.ExtraEval],
	"episodes":        stored[results.Episode],
	"oracle_episodes": stored[results.OracleEpisode],
	"departures":      stored[results.Departure],
	"answers":         stored[results.Answer],
	"blocks":          stored[results.Block],
	"turns":           stored[results.Turn],
	"steps":           stored[results.Step],
	"baselines":       stored[results.Baseline],
	"audits":          stored[results.Audit],
	"forecasts":       (*Study).storedForecasts,
	"failures":        stored[results.Failure],
}

func stored[T results.Row](s *Study) tabular.Table {
	return tabular.FromStructs("parquet", results.Read[T](s.dir))
}

// Tables lists the names that [ExportOptions.Table] takes.
func Tables() []string { return slices.Sorted(maps.Keys(exportable)) }

// Export writes one table. A stored one is streamed, whatever its size.
func (s *Study) Export(w io.Writer, options ExportOptions) error {
	write, err := s.exporter(options)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadOption, err)
	}
	buffered := bufio.NewWriter(w)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// exporter checks the options, and returns what writes the table that they ask for.
func (s *Study) exporter(o ExportOptions) (write func(*bufio.Writer) error, err error) {
	format := cmp.Or(o.Format, "csv")
	whole := len(o.Where) == 0 && len(o.Columns) == 0
	switch {
	case exportable[o.Table] == nil:
		return nil, errors.New(document.Unknown("table", o.Table, Tables()))
	case formats[format] == nil:
		return nil, errors.New(document.Unknown("format", format, slices.Sorted(maps.Keys(formats))))
	case o.Table == "scores" && len(s.withoutOracle()) > 0:
		return nil, fmt.Errorf("`scores` are shares of the oracle's gain, and %s has no oracle; `runs` has the values",
			s.withoutOracle()[0])
	case o.Table == "scores" && format == "json" && whole:
		return s.writeScoreDict, nil
	case o.Table == "scores" && format == "json":
		return nil, errors.New("`scores` as JSON is whole matrices; to choose rows or columns, use csv")
	case o.Table == "methods" && prose[format] != nil && whole:
		return func(w *bufio.Writer) error {
			_, err := fmt.Fprintln(w, prose[format](s.methods()))
			return err
		}, nil
	}
	table, err := o.cut(exportable[o.Table](s))
	return func(w *bufio.Writer) error { return formats[format](w, table) }, err
}

// cut keeps the rows and columns that the options ask for.
func (o ExportOptions) cut(table tabular.Table) (_ tabular.Table, err error) {
	whole := table
	for _, column := range slices.Sorted(maps.Keys(o.Where)) {
		if err := o.checkValues(whole, column); err != nil {
			return table, err
		}
		table, err = table.Where(column, o.Where[column])
		if err != nil {
			return table, err
		}
	}
	if len(o.Columns) > 0 {
		return table.Select(o.Columns)
	}
	return table, nil
}

// namingColumns hold names, of which one that no row has is a slip. In any other column,
// such as `verdict`, it is an answer.
var namingColumns = []string{
	"run_id", "condition", "env", "arm", "group", "metric", "term", "decoding",
	"claim", "treatment", "control", "policy", "algorithm", "variant",
}

// checkValues refuses, or warns of, a value in Where that no row of the table has.
func (o ExportOptions) checkValues(table tabular.Table, column string) error {
	absent, present, err := table.Absent(column, o.Where[column])
	if err != nil {
		return err
	}
	for _, value := range absent {
		if slices.Contains(namingColumns, column) && len(present) > 0 {
			return fmt.Errorf("%.600s", document.Unknown(column, value, present))
		}
		if o.Warn != nil {
			o.Warn(fmt.Sprintf("no row of %s has %s=%s", o.Table, column, value))
		}
	}
	return nil
}
