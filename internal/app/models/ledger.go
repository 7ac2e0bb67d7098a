package models

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
)

// Ledger is a file with a line of JSON for each kind of chat request that a server has answered:
// all its fields but those that differ from call to call. The nil ledger records nothing.
type Ledger struct {
	path  string
	mutex sync.Mutex
	lines []string
}

// OpenLedger reads a ledger, whose file is made at the first call.
func OpenLedger(path string) (*Ledger, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &Ledger{path: path, lines: slices.Collect(strings.Lines(string(text)))}, nil
}

// IsEmpty reports whether no request has been recorded.
func (l *Ledger) IsEmpty() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.lines) == 0
}

func (l *Ledger) add(body map[string]any) error {
	if l == nil {
		return nil
	}
	encoded, err := json.Marshal(lo.OmitByKeys(body, []string{"messages", "seed", "response_format"}))
	line := string(encoded) + "\n"
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err != nil || slices.Contains(l.lines, line) {
		return err
	}
	l.lines = append(l.lines, line)
	return appendTo(l.path, line)
}
