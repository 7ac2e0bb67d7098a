package scripttest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFigureMustBeNear(t *testing.T) {
	const output = "refill/credit   0.790 ± 0.005   2 of 12   0.854006"
	for line, want := range map[string]bool{
		"refill/credit 0.801 ± 0.004 3 of 12 0.854006":  true,
		"refill/credit 0.690 ± 0.005 2 of 12 0.854006":  false,
		"refill/credit -0.790 ± 0.005 2 of 12 0.854006": false,
		"refill/credit 0.790 ± 0.005 9 of 12 0.854006":  false,
		"refill/credit 0.790 ± 0.005 2 of 12 0.854106":  false,
		"refill/outcome 0.790":                          false,
	} {
		assert.Equal(t, want, prints(output, line), line)
	}
}
