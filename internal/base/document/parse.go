package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a file, far above real use. They bound what aliases can expand to.
const (
	MaxBytes   = 4 << 20
	maxDepth   = 32
	maxValues  = 500_000
	maxText    = 10_000 // bytes of one value
	maxKey     = 256
	maxAllText = 4 * MaxBytes
)

// Parse reads one YAML or JSON document. Errors call it by the name file.
func Parse(file string, data []byte) (*Value, error) {
	if len(data) > MaxBytes {
		return nil, &Error{File: file, Message: fmt.Sprintf("the file is over the limit of %d MiB", MaxBytes>>20)}
	}
	data, err := io.ReadAll(Text(bytes.NewReader(data)))
	if err != nil {
		return nil, &Error{File: file, Message: err.Error()}
	}
	data = joinSurrogates(data)
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &Error{File: file, Message: "the file is empty"}
		case errors.Is(err, io.EOF):
			return (&expander{file: file}).expandAll(root, data, "")
		case err != nil:
			return nil, blameStrayText(syntaxError(file, err), data)
		case next.Content[0].Tag == "!!null": // This is a stray "---".
		case root != nil:
			return nil, &Error{File: file, Line: next.Line, Message: "a second YAML document; a file holds one"}
		default:
			root = next.Content[0]
		}
	}
}

// ParseFlag reads the value of a command-line flag that sets key. A value in brackets,
// braces or quotes is YAML. Any other is taken as typed, so a formula keeps its "!".
func ParseFlag(flag, key, text string) (*Value, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, &Error{File: flag, Key: key, Message: "needs a value"}
	}
	data := joinSurrogates([]byte(text))
	var root yaml.Node
	err := yaml.Unmarshal(data, &root)
	bracketed := strings.ContainsAny(text[:1], "[{")
	if err != nil && bracketed {
		return nil, &Error{File: flag, Key: key, Message: syntaxError(flag, err).Message}
	}
	if !bracketed && (err != nil || !isWholeScalar(&root, text)) {
		return &Value{Kind: Scalar, Text: text, quoted: true, file: flag, path: key}, nil
	}
	return (&expander{file: flag, noLines: true}).expandAll(root.Content[0], data, key)
}

// isWholeScalar reports whether YAML has read a text as one scalar, and dropped nothing but quotes.
func isWholeScalar(document *yaml.Node, text string) bool {
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.ScalarNode {
		return false
	}
	inQuotes := strings.ContainsAny(text[:1], `"'`) && strings.HasSuffix(text, text[:1])
	return inQuotes || document.Content[0].Value == text
}

// surrogatePair also matches an escaped backslash, which must not be taken for the start of one.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)

// joinSurrogates respells the pairs of escapes with which JSON writes a character such as
// an emoji. They are the one part of JSON that YAML lacks.
func joinSurrogates(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return surrogatePair.ReplaceAllFunc(data, func(escapes []byte) []byte {
		var character string
		_ = json.Unmarshal([]byte(`"`+string(escapes)+`"`), &character) // The whole is valid JSON.
		return fmt.Appendf(nil, `\U%08X`, []rune(character)[0])
	})
}

var syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func syntaxError(file string, err error) *Error {
	fault := &Error{File: file, Message: "not valid YAML: " + syntaxLine.ReplaceAllString(err.Error(), "")}
	match := syntaxLine.FindStringSubmatch(err.Error())
	if match != nil {
		fault.Line, _ = strconv.Atoi(match[1]) // It stays 0 if the parser names no line.
	}
	return fault
}

// strayTexts are what editors and web pages leave in a file. The parser's own
// message for them names neither the cause nor, often, the right line.
var strayTexts = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^```"), "remove this Markdown fence"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^[ -]*\x{a0}|^[^#]*:\x{a0}`), "this line has a no-break space; type a plain one"},
	{
		regexp.MustCompile(`\w: +"[^"]*" +[^ #,}\]]`),
		`a value that begins with a quote must be quoted whole, as in '"x-ray shadow" and fever'`,
	},
}

// blameStrayText rewords a syntax error that has stray text at its line or after it. The
// parser often names the line on which the enclosing map began.
func blameStrayText(fault *Error, data []byte) *Error {
	for i, line := range bytes.Split(data, []byte("\n")) {
		for _, stray := range strayTexts {
			if i+2 >= fault.Line && stray.pattern.Match(line) {
				return &Error{File: fault.File, Line: i + 1, Message: fault.Message + " (" + stray.advice + ")"}
			}
		}
	}
	return fault
}
