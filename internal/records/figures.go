package records

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Figures says how a folder's figures are drawn as files. docs/exports.md describes each key.
type Figures struct {
	Width string `json:"width,omitempty"`
	// Title is by default true only without a Width, since a paper has captions.
	Title *bool `json:"title,omitempty"`
	// Labels replace whole words, wherever a figure has them.
	Labels map[string]string `json:"labels,omitempty"`
	// These two choose what is drawn, and in which order.
	Arms    []string `json:"arms,omitempty"`
	Metrics []string `json:"metrics,omitempty"`
}

const narrowestFigure, widestFigure = 2.5, 20 // inches

var (
	namedWidths = map[string]string{"": "6.5in", "page": "6.5in", "column": "3.25in"}
	// A point is TeX's, so that the output of \the\columnwidth can be used as it is.
	unitsInAnInch = map[string]float64{"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
	length        = regexp.MustCompile(`^(\d*\.?\d+) *(in|cm|mm|pt)$`)
)

// Inches returns the width.
func (f Figures) Inches() (float64, error) {
	typed := strings.ToLower(strings.TrimSpace(f.Width))
	parts := length.FindStringSubmatch(cmp.Or(namedWidths[typed], typed))
	if parts == nil {
		return 0, document.At("width").Errorf(
			"expected column, page, or a length in in, cm, mm or pt, as in 8.5cm; got %q", f.Width)
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The pattern admits only numbers.
	inches := number / unitsInAnInch[parts[2]]
	if inches < narrowestFigure || inches > widestFigure {
		return 0, document.At("width").Errorf("%s is not from %vin to %vin", f.Width, narrowestFigure, widestFigure)
	}
	return inches, nil
}

// HasTitle applies the default.
func (f Figures) HasTitle() bool { return *cmp.Or(f.Title, new(f.Width == "")) }

// Check takes the arms and the metrics that there are to choose from.
func (f Figures) Check(arms, metrics []string) error {
	_, err := f.Inches()
	for i, arm := range f.Arms {
		err = cmp.Or(err, document.OneOf(document.At("arms", i), "arm", arm, arms))
	}
	for i, metric := range f.Metrics {
		err = cmp.Or(err, document.OneOf(document.At("metrics", i), "metric", metric, metrics))
	}
	if _, isEmpty := f.Labels[""]; isEmpty {
		err = cmp.Or(err, document.At("labels").Errorf("a label needs the words that it replaces"))
	}
	return err
}
