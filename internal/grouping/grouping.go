// Package grouping sorts items into groups, without the random order of a map.
package grouping

// By keeps the order in which keys, and the items of each, first appear.
func By[T any, Key comparable](items []T, key func(T) Key) (groups [][]T) {
	index := map[Key]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
