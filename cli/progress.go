package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/sweep"
)

// lineInterval is how often progress is logged where there is no terminal.
const lineInterval = 5 * time.Second

// progressDisplay shows a bar on a terminal, and plain lines elsewhere. It
// ignores errors in writing them, which must not stop the training.
type progressDisplay struct {
	name, noun, verb string // as in "quickstart: 120 runs to train"
	// bySteps is for a language model, whose runs take so long that their steps are shown instead.
	bySteps  bool
	bar      *progressbar.ProgressBar
	began    time.Time
	logged   time.Time // when the last plain line was written
	runs     string    // how many are done, under bySteps
	failures int       // how many have been shown
}

func (d *progressDisplay) training(p sweep.Progress) {
	for _, failure := range p.Failures[d.failures:] {
		d.fail(fmt.Errorf("%v: %w", failure.Run, failure.Err))
	}
	d.update(p.Trained+len(p.Failures), p.Total-p.Stored, p.Stored)
}

func (d *progressDisplay) fail(err error) {
	d.close()
	d.failures++
	note("failed: %v", err)
}

func (d *progressDisplay) update(done, todo, stored int) {
	if d.began.IsZero() {
		d.begin(todo, stored)
	}
	switch {
	case d.bySteps:
		d.runs = fmt.Sprintf("%d of %s done, ", done, plural(todo, d.noun))
	case d.bar != nil:
		_ = d.bar.Set(done)
	case done > 0 && done < todo && time.Since(d.logged) >= lineInterval:
		d.logged = time.Now()
		left := time.Since(d.began) / time.Duration(done) * time.Duration(todo-done)
		note("%s: %s of %s, %s left",
			d.name, humanize.Comma(int64(done)), plural(todo, d.noun), left.Round(time.Second))
	}
}

// stepping shows a language model's last step, and the time left.
func (d *progressDisplay) stepping(p lm.Progress) {
	const linesApart = 6 * lineInterval
	line := fmt.Sprintf("%s; %sabout %s left", p.Doing, d.runs, p.Left.Round(time.Second))
	switch {
	case p.Warning != "":
		d.close()
		note("warning: %s", p.Warning)
	case d.bar != nil:
		d.bar.Describe(line)
	case time.Since(d.logged) >= linesApart || d.logged.Equal(d.began):
		d.logged = time.Now()
		note("%s: %s", d.name, line)
	}
}

// counting starts the display for a number of jobs. It returns the function to call as each ends.
func (d *progressDisplay) counting(todo int, describe func(job int) string) func(job int, err error) {
	done := 0
	d.update(done, todo, 0)
	return func(job int, err error) {
		done++
		if err != nil {
			d.fail(fmt.Errorf("%s: %w", describe(job), err))
		}
		d.update(done, todo, 0)
	}
}

func (d *progressDisplay) begin(todo, stored int) {
	d.began = time.Now()
	d.logged = d.began
	if stored > 0 {
		note("%s: %s to %s, %d already stored", d.name, plural(todo, d.noun), d.verb, stored)
	} else {
		note("%s: %s to %s", d.name, plural(todo, d.noun), d.verb)
	}
	canRedraw := caller.showsBar || term.IsTerminal(int(os.Stderr.Fd()))
	switch {
	case todo == 0 || !canRedraw:
	case d.bySteps:
		d.bar = progressbar.NewOptions(
			-1, // A bar of unknown length is a spinner, beside its description.
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionSetElapsedTime(false),
		)
	default:
		d.bar = progressbar.NewOptions(
			todo,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(true),
			progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish(),
		)
	}
}

// close wipes the bar from its line.
func (d *progressDisplay) close() {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
}
