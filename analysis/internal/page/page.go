// Package page owns the report's HTML: what a page can show, and the template that lays it
// out. It computes nothing. Package analysis fills it in.
package page

import (
	"bytes"
	_ "embed"
	"html/template"

	"github.com/rewardlab/rewardlab/results"
)

//go:embed report.html
var source string

// Page is a whole report.
type Page struct {
	Manifest results.Manifest
	Size     string // as in "120 runs in 6 conditions"
	Notices  []string
	Tiles    [][]Tile // in rows
	Envs     []Env
	Methods  string

	// These are for a folder of trained runs.
	Claims       []Claim
	Robustness   Table
	FailureModes Table
	FlagRules    string
	Overview     Table
	Forecasts    Table
	Twins        Table
	Model        string // names the language models that were trained, if any
	Audits       Table

	// These are for a folder of language models' episodes.
	Unit     string // says that the case is the unit
	Sections []Section
}

// Tile is a headline count.
type Tile struct {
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
	Test              string // as in "value is higher"
	Rows              []ClaimRow
}

// ClaimRow is a claim's test in one environment, at one sweep point.
type ClaimRow struct {
	Verdict, Env, Against   string
	N                       int
	Difference, Interval, P string
	SeedsNeeded             *int
	Note, Robustness        string
	PostHoc                 bool
}

// Env is the part of a report that is about one environment.
type Env struct {
	Name, Slug, Notice string
	Extras             Table // its own metrics
	Figures            []Figure
	Transcripts        Table
	Episodes           Table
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

// HTML returns the page as one file, which needs no other.
func (p Page) HTML() ([]byte, error) {
	var text bytes.Buffer
	err := template.Must(template.New("report").Parse(source)).Execute(&text, p)
	return text.Bytes(), err
}
