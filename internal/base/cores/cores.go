// Package cores shares independent tasks out among the processor's cores.
package cores

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Share is [ShareAmong] all the cores.
func Share(tasks int, work func(task int) error) error {
	return ShareAmong(runtime.GOMAXPROCS(0), tasks, work)
}

// ShareAmong does so many tasks, one on each of so many cores, and returns the first error. It turns a panic
// into an error too, since a user's reward term may panic, and no caller can recover on another goroutine.
func ShareAmong(cores, tasks int, work func(task int) error) error {
	var group errgroup.Group
	group.SetLimit(cores)
	for task := range tasks {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v", cause)
				}
			}()
			return work(task)
		})
	}
	return group.Wait()
}
