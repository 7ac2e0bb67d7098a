package analysis

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// WriteReport writes report.html, a page that needs no other file, into the folder. It
// returns the page's path. If the folder has `figures`, or the study chooses how to draw them,
// it writes those too, so that none is older than the page.
func (s *Study) WriteReport() (string, error) {
	html, err := s.Report()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(s.dir, figuresFolder)); err == nil || s.manifest.Figures != nil {
		if _, err := s.WriteFigures(); err != nil {
			return "", err
		}
	}
	path := filepath.Join(s.dir, "report.html")
	return path, storing.ReplaceFile(path, html)
}

// Report returns the page that [Study.WriteReport] writes.
func (s *Study) Report() ([]byte, error) {
	why, err := s.diagnoses()
	if err != nil {
		return nil, err
	}
	report := s.page(why)
	if report.Judgements, err = s.judgements(); err != nil {
		return nil, err
	}
	room := maxFiguresInPage
	for i, slug := range s.slugs() {
		env := s.envs[i]
		answer := s.answer(env)
		answer.Slug = slug
		report.Answers = append(report.Answers, answer)

		section, err := env.section(slug, why, max(room/(len(s.envs)-i), 1))
		if err == nil && s.byCase() {
			section.Transcripts, err = s.transcripts(env)
		}
		if err != nil {
			return nil, err
		}
		room -= len(section.Figures)
		report.Envs = append(report.Envs, section)
	}
	return report.HTML()
}

// maxFiguresInPage keeps the page of a large study quick to open.
const maxFiguresInPage = 72

// section draws at most so many figures.
func (e *environment) section(slug string, why diagnoses, room int) (page.Env, error) {
	section := page.Env{Name: e.name, Slug: slug, Extras: e.extrasTable()}
	figures := e.drawing(FigureOptions{}, pageStyle, why).figures(slug)
	if len(e.conditions) > maxDrawn {
		section.Notices = append(section.Notices, fmt.Sprintf(
			"Figures with a line for each condition show the first %d of %d. The list and the exports have all.",
			maxDrawn, len(e.conditions)))
	}
	if len(figures) > room {
		section.Notices = append(section.Notices, fmt.Sprintf(
			"This page has %d of the %d figures. `rewardlab report` writes them all as files.", room, len(figures)))
	}
	for _, made := range figures[:min(len(figures), room)] {
		svg, err := made.Render("svg")
		if err != nil {
			return section, fmt.Errorf("drawing %s: %w", made.file, err)
		}
		section.Figures = append(section.Figures, page.NewFigure(svg, made.file, made.caption))
	}
	return section, nil
}

// page fills in all of the report but what it has for each environment.
func (s *Study) page(why diagnoses) page.Page {
	if s.byCase() {
		return s.modelsPage()
	}
	tests := s.Claims()
	size := fmt.Sprintf("%s in %s, on %s",
		count(s.runCount(), "run"), count(len(s.conditions), "condition"), seedsOf(s.conditions))
	return page.Page{
		Manifest:   s.manifest,
		Size:       size,
		Notices:    append(s.Notices(), s.fewSeedsNotice()...),
		Claims:     s.claimSections(tests),
		Verdicts:   verdictCounts(tests),
		Robustness: s.robustnessTable(),
		Conditions: s.conditionList(why),
		HasOracle:  slices.ContainsFunc(s.envs, (*environment).hasOracle),
		InPython:   len(s.inPython()) > 0,
		Baselines:  s.baselinesTable(),
		Forecasts:  s.forecastsTable(),
		Twins:      s.twinsTable(),
		Model:      s.modelNames(),
		Audits:     s.audits(),
		Methods:    s.methods(),
	}
}
