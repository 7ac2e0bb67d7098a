package tables

import (
	"fmt"
	"strings"
)

// Fault is a file that is damaged, or does not belong where it is.
type Fault struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// DamageError lists faults of a folder. Repairing it sets their files aside.
type DamageError struct{ Faults []Fault }

func (e *DamageError) Error() string {
	const shown = 10
	var lines []string
	for _, fault := range e.Faults[:min(len(e.Faults), shown)] {
		lines = append(lines, fmt.Sprintf("%s is damaged or foreign: %s", fault.Path, fault.Reason))
	}
	if len(e.Faults) > shown {
		lines = append(lines, fmt.Sprintf("and so are %d more files", len(e.Faults)-shown))
	}
	return strings.Join(lines, "\n")
}

// Damaged returns the error for one such file.
func Damaged(path, reason string) error { return &DamageError{[]Fault{{path, reason}}} }

// decoding blames the file for an error or a panic of the Parquet reader.
func decoding(path string, work func() error) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			err = Damaged(path, fmt.Sprint(cause))
		}
	}()
	if err := work(); err != nil {
		return Damaged(path, err.Error())
	}
	return nil
}
