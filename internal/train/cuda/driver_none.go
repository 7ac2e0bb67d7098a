//go:build !cuda

package cuda

// IsBuilt reports whether this program has the driver's binding.
const IsBuilt = false

func openDriver(int) (driver, error) {
	return nil, ErrNotBuilt
}
