package analysis

import (

	// the page's template
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/storing"
	"github.com/rewardlab/rewardlab/results"
)

// WriteReport writes report.html, a page that needs no other file, into the folder. It
// returns the page's path. If the folder has `figures`, it draws those again too, so that
// none is older than the page.
func (s *Study) WriteReport() (string, error) {
	html, err := s.Report()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(s.dir, figuresFolder)); err == nil {
		if _, err := s.WriteFigures(); err != nil {
			return "", err
		}
	}
	path := filepath.Join(s.dir, "report.html")
	return path, storing.ReplaceFile(path, html)
}

// Report returns the page that [Study.WriteReport] writes.
func (s *Study) Report() ([]byte, error) {
	sampled, err := s.samples()
	if err != nil {
		return nil, err
	}
	report := s.page()
	for i, slug := range s.slugs() {
		section, err := s.envs[i].section(slug, sampled)
		if err == nil && s.byCase() {
			section.Transcripts, err = s.transcripts(s.envs[i])
		}
		if err != nil {
			return nil, err
		}
		report.Envs = append(report.Envs, section)
	}
	return report.HTML()
}

func (e *environment) section(slug string, sampled samples) (page.Env, error) {
	section := page.Env{
		Name:     e.name,
		Slug:     slug,
		Extras:   e.extrasTable(),
		Episodes: sampled.table(e),
	}
	if len(e.conditions) > maxDrawn {
		section.Notice = fmt.Sprintf("The figures show the first %d of %d conditions. The tables and exports have all.",
			maxDrawn, len(e.conditions))
	}
	for _, made := range e.figures(slug, sampled) {
		svg, err := made.Render("svg")
		if err != nil {
			return section, fmt.Errorf("drawing %s: %w", made.file, err)
		}
		section.Figures = append(section.Figures, page.NewFigure(svg, made.file, made.caption))
	}
	return section, nil
}

// page fills in all of the report but its environments' sections.
func (s *Study) page() page.Page {
	if s.byCase() {
		return s.modelsPage()
	}
	tests := s.Claims()
	tiles := [][]page.Tile{s.flagTiles()}
	if len(tests) > 0 {
		tiles = slices.Insert(tiles, 0, verdictTiles(tests))
	}
	size := fmt.Sprintf("%s in %s, on %s",
		count(s.runCount(), "run"), count(len(s.conditions), "condition"), seedsOf(s.conditions))
	return page.Page{
		Manifest:     s.manifest,
		Size:         size,
		Notices:      s.Notices(),
		Tiles:        tiles,
		Claims:       s.claimSections(tests),
		Robustness:   s.robustnessTable(),
		FailureModes: s.failureModes(),
		FlagRules:    s.flagDefinitions(),
		Overview:     s.overview(),
		Forecasts:    s.forecastsTable(),
		Twins:        s.twinsTable(),
		Model:        s.modelNames(),
		Audits:       s.audits(),
		Methods:      s.methods(),
	}
}

func verdictTiles(tests []ClaimTest) (tiles []page.Tile) {
	for _, verdict := range []string{Supported, Contradicted, Inconclusive} {
		tiles = append(tiles, page.Tile{
			Count: lo.CountBy(tests, func(test ClaimTest) bool { return test.Verdict == verdict }),
			Label: verdict,
			Class: verdict,
		})
	}
	return tiles
}

func (s *Study) flagTiles() []page.Tile {
	return []page.Tile{
		{Count: s.runsWith(collapsed), Label: "runs collapsed"},
		{Count: s.runsWith(rareCaseFailure), Label: "failed rare cases"},
		{Count: s.runsWith(highRiskRegression), Label: "regressed"},
		{Count: s.runsWith(fellShort), Label: "fell short"},
	}
}

// claimSections takes the tests in the order of [Study.Claims].
func (s *Study) claimSections(tests []ClaimTest) (sections []page.Claim) {
	for _, claim := range s.manifest.Claims {
		expected := claim.Expect
		if expected == results.Same {
			expected = fmt.Sprint("the same, within ", claim.Margin)
		}
		section := page.Claim{
			Name:        claim.Name,
			Description: claim.Description,
			Test:        fmt.Sprintf("%v is %s", measure{claim.Group, claim.Metric}, expected),
		}
		for _, test := range tests[:len(claim.Pairs)] {
			env, treatment, control := s.sides(test.Comparison)
			row := page.ClaimRow{
				Verdict:     test.Verdict,
				N:           test.N,
				SeedsNeeded: test.SeedsNeeded,
				Note:        test.Note,
				PostHoc:     test.PostHoc,
				Robustness:  test.Robustness,
				Env:         env,
				Against:     treatment + " against " + control,
				Difference:  tabular.Rounded(cell(test.Difference)),
				Interval:    tabular.Rounded(interval(test.CILow, test.CIHigh)),
				P:           tabular.Rounded(pCell(test.PHolm)),
			}
			section.Rows = append(section.Rows, row)
		}
		sections = append(sections, section)
		tests = tests[len(claim.Pairs):]
	}
	return sections
}
