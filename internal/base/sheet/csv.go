package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

func (s *Sheet) readCSV(wanted request) error {
	saved, err := os.ReadFile(s.Path)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(document.Text(bytes.NewReader(saved)))
	if err != nil {
		return err
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New(`it is not text in UTF-8; save it as "CSV UTF-8"`)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))

	header := findHeader(text, wanted)
	if header.cells == nil {
		return errors.New("it is empty")
	}
	places, err := s.addColumns(wanted, header.cells)
	if err != nil {
		return fmt.Errorf("row %d: %w", header.linesAbove+1, err)
	}
	s.separator = header.separator
	return s.readRecords(newReader(text[header.offset:], header.separator), header, places)
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // It would take the tab after an empty cell for a space.
	return reader
}

// header is a row that may name the columns.
type header struct {
	cells      []string
	separator  rune
	offset     int
	linesAbove int
}

// findHeader returns the first row that names the most of the wanted columns, under any separator.
// Among equals it takes the one with the most cells, so a title loses. If no column is wanted by
// name, it goes by the cells that look like names.
func findHeader(text []byte, wanted request) (best header) {
	var bestScore []int
	offset, lines := 0, 0
	for line := range bytes.Lines(text) {
		for _, separator := range ",;\t|" {
			cells, err := newReader(text[offset:], separator).Read()
			named := slices.DeleteFunc(slices.Clone(cells), isBlank)
			score := []int{wanted.found(named), len(named)}
			if len(wanted.names) == 0 && lo.EveryBy(named, likeAName.MatchString) {
				score[0] = len(named)
			}
			if err == nil && !isBlank(string(line)) && slices.Compare(score, bestScore) > 0 {
				best = header{cells: cells, separator: separator, offset: offset, linesAbove: lines}
				bestScore = score
			}
		}
		offset += len(line)
		lines++
		if lines == maxTitleLines {
			break
		}
	}
	return best
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func isFilled(cell string) bool { return !isBlank(cell) }

// readRecords reads all that follows the header, with which the reader begins.
func (s *Sheet) readRecords(reader *csv.Reader, h header, places []int) error {
	reader.ReuseRecord = true
	width := len(h.cells)
	for isBlank(h.cells[width-1]) {
		width--
	}
	_, _ = reader.Read() // It has been read once already.
	for {
		record, err := reader.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`row %d: %w; a cell with a " in it must stand in quotes, and double that one`,
				h.linesAbove+fault.StartLine, fault.Err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !slices.ContainsFunc(record, isFilled) {
			continue
		}
		line, _ := reader.FieldPos(0)
		row := h.linesAbove + line
		if len(record) < width || slices.ContainsFunc(record[min(len(h.cells), len(record)):], isFilled) {
			return fmt.Errorf("row %d has %d cells, and the header %d; a cell with a %q in it must stand in quotes, "+
				"and a note under the table must go", row, len(record), width, h.separator)
		}
		if s.Rows() == MaxRows {
			return errTooManyRows
		}
		s.rowNumbers = append(s.rowNumbers, int32(row))
		for i, place := range places {
			s.Columns[i].add(record[place])
		}
	}
}
