package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// table is text in columns.
type table struct {
	labels   int // how many columns are aligned left; the rest are aligned right
	alsoLeft int // one more that is aligned left, if not 0
	rows     [][]string
}

func newTable(labels int, header ...string) *table {
	return &table{labels: labels, rows: [][]string{header}}
}

// add appends a row. Floats get three decimals.
func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if number, ok := cell.(float64); ok {
			cell = wording.Decimals(number, 3)
		}
		row[i] = escaped(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

func (t *table) String() string {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		line := ""
		for i, cell := range row {
			width := widths[i]
			if i < t.labels || (i == t.alsoLeft && i > 0) {
				width = -width
			}
			line += fmt.Sprintf("%*s  ", width, cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// show writes a command's result to standard output, as JSON or as text. A caller gets both.
func show(asJSON bool, data any, text string) error {
	if hasCaller() {
		caller.reply.Data = data
		caller.reply.Text = text
		return nil
	}
	if asJSON {
		return printJSON(data)
	}
	return printText(text)
}

// pieces is [show] for a result that takes a while. Text that is to be printed is printed as it comes.
type pieces struct {
	asJSON bool
	kept   strings.Builder
	err    error
}

func (p *pieces) add(text string) {
	if p.asJSON || hasCaller() {
		p.kept.WriteString(text)
	} else if p.err == nil {
		p.err = printText(text)
	}
}

func (p *pieces) finish(data any) error { return cmp.Or(p.err, show(p.asJSON, data, p.kept.String())) }

func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return failed(err)
}

func printJSON(data any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return failed(encoder.Encode(data))
}

// note writes a line of progress or warning to standard error.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func warn(warnings ...string) {
	for _, warning := range warnings {
		note("warning: %s", escaped(warning))
	}
}

// escaped spells out the control characters of a user's text, so that a line break in a
// name cannot break a table.
func escaped(text string) string {
	return controlCharacter.ReplaceAllStringFunc(text, func(character string) string {
		return strings.Trim(strconv.QuoteToASCII(character), `"`)
	})
}

var controlCharacter = regexp.MustCompile(`[\p{Cc}\p{Zl}\p{Zp}]`)

func plural(n int, noun string) string { return english.Plural(n, noun, noun+"s") }

// amount writes an exact value or cost.
func amount(value float64) string { return fmt.Sprintf("%.6f", value) }

// percent never writes a small share as 0.
func percent(share float64) string {
	if share >= 0.01 || share < 1e-12 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.1g%%", 100*share)
}
