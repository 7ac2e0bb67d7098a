// Package buffer lets the steps of an update use their memory again, so that they allocate nothing.
package buffer

import "slices"

// Resize returns a list of length n, in the same memory if that is large enough. If it
// must allocate, it makes room for at least so many entries.
func Resize[T any](list []T, n, room int) []T {
	return slices.Grow(list[:0], max(n, room))[:n]
}
