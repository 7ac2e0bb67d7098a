package envtest

import (
	"runtime/debug"
	"testing"
)

// Allocations counts those of the second call of some work, which prepare makes afresh for each try.
//
// Go counts the whole process's, and a collection empties the pools that spare the work its own.
// So the collector is off, and the count is the least of several tries: the work's own are in all.
func Allocations(prepare func() (work func())) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	least := testing.AllocsPerRun(1, prepare())
	for try := 1; try < 5 && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(1, prepare()))
	}
	return least
}
