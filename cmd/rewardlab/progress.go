package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/rewardlab/rewardlab/sweep"
)

// lineInterval is how often progress is logged where there is no terminal.
const lineInterval = 5 * time.Second

// progressDisplay shows a bar on a terminal, and plain lines elsewhere. It
// ignores errors in writing them, which must not stop the training.
type progressDisplay struct {
	study         string
	bar           *progressbar.ProgressBar
	began, logged time.Time
	failures      int
}

func newProgressDisplay(study string) *progressDisplay { return &progressDisplay{study: study} }

func (d *progressDisplay) update(p sweep.Progress) {
	todo, done := p.Total-p.Stored, p.Trained+len(p.Failures)
	if d.began.IsZero() {
		d.begin(todo, p.Stored)
	}
	for _, failure := range p.Failures[d.failures:] {
		d.close()
		note("failed: %v: %v", failure.Run, failure.Err)
	}
	d.failures = len(p.Failures)
	if d.bar != nil {
		_ = d.bar.Set(done)
	} else if done > 0 && done < todo && time.Since(d.logged) >= lineInterval {
		d.logged = time.Now()
		left := time.Since(d.began) / time.Duration(done) * time.Duration(todo-done)
		note("%s: %d of %d runs, %s left", d.study, done, todo, left.Round(time.Second))
	}
}

func (d *progressDisplay) begin(todo, stored int) {
	d.began, d.logged = time.Now(), time.Now()
	if stored > 0 {
		note("%s: %s to train, %d already stored", d.study, plural(todo, "run"), stored)
	} else {
		note("%s: %s to train", d.study, plural(todo, "run"))
	}
	if todo > 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		d.bar = progressbar.NewOptions(todo,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(true),
			progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
}

// close wipes the bar from its line.
func (d *progressDisplay) close() {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
}
