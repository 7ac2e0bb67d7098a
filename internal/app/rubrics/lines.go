package rubrics

import (
	"bufio"
	"bytes"

	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

const (
	maxLineBytes = 16 << 20
	wholeObject  = "each line must be one whole JSON object"
)

// eachLine reads JSON Lines, and names the file and the line of any fault.
func eachLine(name string, from io.Reader, use func(place string, line []byte) error) error {
	lines := bufio.NewScanner(document.Text(from))
	number := 0
	used := 0
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))) // Joined files keep their marks.
		place := fmt.Sprintf("%s:%d", name, number)
		var err error
		switch {
		case len(line) == 0:
			continue
		case !utf8.Valid(line):
			err = errors.New("it is not UTF-8; save the file in that encoding")
		case line[0] != '{':
			err = fmt.Errorf("%s, and this begins %.30q", wholeObject, line)
		default:
			err = use(place, line)
		}
		if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%s: %w, at byte %d", wholeObject, broken, broken.Offset)
		}
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s must not be a JSON %s", strings.TrimPrefix(wrong.Field, "Example."), wrong.Value)
		}
		used++
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", name, number+1, err)
	}
	if used == 0 {
		return fmt.Errorf("%s: the file is empty", name)
	}
	return nil
}

// identifier is an id that JSON gives as text or as a number. 7 and "7" are the same.
type identifier string

func (id *identifier) UnmarshalJSON(data []byte) error {
	var number json.Number
	if !bytes.HasPrefix(data, []byte(`"`)) && json.Unmarshal(data, &number) == nil {
		*id = identifier(strings.TrimSuffix(number.String(), ".0")) // pandas writes 7 as 7.0 beside a gap.
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}
