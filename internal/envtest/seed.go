package envtest

import (
	"flag"
	"os"
	"testing"
)

// Main runs a package's tests with the property tests seeded. The -rapid.seed
// and -rapid.checks flags still override it.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
