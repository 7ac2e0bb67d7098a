package document

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads what a user has saved as text, in UTF-8 or with a byte-order mark in UTF-16, as UTF-8.
func Text(saved io.Reader) io.Reader {
	return transform.NewReader(saved, unicode.BOMOverride(transform.Nop))
}
