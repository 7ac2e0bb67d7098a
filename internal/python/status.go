package python

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
)

// status is a file through which a worker speaks apart from its answers. Its header has the number
// of the episode being scored, from 1, or 0, and then the worker's own marks. After the header
// come the notes on files, each a line of JSON, and the traceback of any crash.
type status struct{ *os.File }

const (
	counterBytes = 8
	headerBytes  = 24
)

func newStatus() (status, error) {
	file, err := os.CreateTemp("", "rewardlab-worker-")
	if err != nil {
		return status{}, err
	}
	return status{file}, file.Truncate(headerBytes)
}

// episode returns the index of the episode being scored, or -1.
func (s status) episode() int {
	var counter [counterBytes]byte
	_, _ = s.ReadAt(counter[:], 0) // If that fails, no episode is named.
	return int(binary.NativeEndian.Uint64(counter[:])) - 1
}

// after returns the whole lines that follow so many bytes of them.
func (s status) after(read int) string {
	text, _ := io.ReadAll(io.NewSectionReader(s, int64(headerBytes+read), 1<<40)) // A closed file has no more.
	return string(text[:bytes.LastIndexByte(text, '\n')+1])
}

// traceback leaves out the notes, and the lines that are about the worker's own code.
func (s status) traceback() string {
	lines := slices.DeleteFunc(strings.Split(s.after(0), "\n"), func(line string) bool {
		isOurs := strings.Contains(line, `File "<rewardlab worker>"`) || strings.Contains(line, `File "<string>"`)
		return isOurs || strings.HasPrefix(line, "{")
	})
	return strings.Join(lines, "\n")
}

// unlink takes away the file's name, where an open file can do without one. Then nothing is
// left of it, however the processes end.
func (s status) unlink() { _ = os.Remove(s.Name()) }

func (s status) remove() {
	_ = s.Close() // Nothing was written through it.
	s.unlink()
}
