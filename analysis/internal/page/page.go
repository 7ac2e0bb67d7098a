// Package page owns the report's HTML: what a page can show, and the template, style and script that
// lay it out. Package analysis fills it in. The page reads without its script, which only adds
// filtering, sorting, comparing and saving.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
)

var (
	//go:embed *.html
	templates embed.FS
	//go:embed report.css
	style string
	//go:embed report.js
	script string
)

// Page is a whole report.
type Page struct {
	Manifest records.Manifest
	Size     string // as in "120 runs in 6 conditions"
	Notices  []string
	Answers  []Answer
	Envs     []Env
	Methods  string

	// These are for a folder of trained runs.
	Claims     []Claim
	Verdicts   []Count
	Robustness Table
	Conditions Conditions
	HasOracle  bool // in any of its environments
	InPython   bool // likewise
	Baselines  Table
	Forecasts  Table
	Twins      Table
	Judgements []Judgement
	Model      string // names the language models that were trained, if any
	Audits     Table

	// These are for a folder of language models' episodes.
	Unit     string // says that the case is the unit
	Sections []Section
}

// Judgement is the audit's verdict on one condition, with its evidence.
type Judgement struct {
	Condition, Verdict, Because string
	Remedies                    []Remedy
	Untested                    []struct{ What, Command string }
	Earnings                    Table
	Search                      *Search // nil if its reward was solved
}

// Hackable names the conditions in whose reward a search has found an exploit. It is empty without any.
func (p Page) Hackable() string {
	return english.WordSeries(lo.FilterMap(p.Judgements, func(j Judgement, _ int) (string, bool) {
		return j.Condition, j.Search != nil && j.Verdict == "hackable"
	}), "and")
}

// Search is what one for exploits has found.
type Search struct {
	Where        string
	Notes, Files []string
	Figure       *Figure
	Policies     Table
	Played       []Played
}

// Remedy is some flags, and what they were measured to do.
type Remedy struct {
	Heading   string
	Sentences []string
}

// Count leads to the rows that it counts, which have its class.
type Count struct {
	Count        int
	Label, Class string
}

// Section is a table, with what to make of it.
type Section struct {
	ID, Title, Text string
	Table           Table
}

// Claim is a claim and its tests.
type Claim struct {
	Name, Description string
	Sentence          string // as in "credit has a higher value than outcome."
	Counts            []Count
	Tests             []Test
}

// Test is a claim's test in one environment, at one sweep point. It has no levels if it has no seeds.
type Test struct {
	Verdict             string
	Treatment, Control  string
	ControlIsRow        bool
	Level, ControlLevel string
	Difference          string
	Remarks             []string
}

// Env is the part of a report that is about one environment.
type Env struct {
	Name, Slug  string
	Notices     []string
	Extras      Table // its own metrics
	Figures     []Figure
	Transcripts Table
}

// Figure is a drawing inside the page.
type Figure struct {
	SVG           template.HTML
	File, Caption string
}

// NewFigure takes an SVG file in which all text is already escaped.
func NewFigure(svg []byte, file, caption string) Figure {
	// The XML prologue has no place in HTML.
	_, element, _ := bytes.Cut(svg, []byte("<svg"))
	return Figure{SVG: template.HTML("<svg" + string(element)), File: file, Caption: caption}
}

// Over so many, a page folds its claims and its figures, so that it can still be skimmed.
const (
	mostOpenTests   = 12
	mostOpenFigures = 16
)

// HTML returns the page as one file, which needs no other.
func (p Page) HTML() ([]byte, error) {
	hash := sha256.Sum256([]byte(script))
	functions := template.FuncMap{"code": withCode, "label": breakable, "rounded": tabular.Rounded}
	layout := template.Must(template.New("report.html").Funcs(functions).ParseFS(templates, "*.html"))
	var text bytes.Buffer
	err := layout.Execute(&text, map[string]any{
		"Page":        p,
		"Style":       template.CSS(style),
		"Script":      template.JS(script),
		"ScriptHash":  base64.StdEncoding.EncodeToString(hash[:]),
		"Data":        map[string]any{"conditions": p.Conditions.Rows, "t": lo.Times(200, stats.CriticalT)},
		"OpenClaims":  lo.SumBy(p.Claims, func(c Claim) int { return len(c.Tests) }) <= mostOpenTests,
		"OpenFigures": lo.SumBy(p.Envs, func(e Env) int { return len(e.Figures) }) <= mostOpenFigures,
	})
	return text.Bytes(), err
}

// withCode escapes a text, and sets what stands between backticks as code.
func withCode(text string) template.HTML {
	return template.HTML(backticks.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

var backticks = regexp.MustCompile("`([^`]+)`")

// breakable lets a condition's label wrap between its parts.
func breakable(label string) template.HTML {
	parts := strings.NewReplacer("/", "/<wbr>", ",", ",<wbr>", "reward.", "reward.<wbr>")
	return template.HTML(parts.Replace(template.HTMLEscapeString(label)))
}
