// Package refusal marks the errors that no retry can cure: the study, its folder or what is installed must change.
package refusal

import (
	"errors"
	"fmt"
)

// Err is wrapped by each of them.
var Err = errors.New("refused")

// Errorf is [fmt.Errorf] for a refusal. It adds nothing to the message.
func Errorf(format string, arguments ...any) error { return marked{fmt.Errorf(format, arguments...)} }

type marked struct{ error }

func (m marked) Unwrap() []error { return []error{m.error, Err} }
