package results

import (
	"iter"

	"github.com/rewardlab/rewardlab/internal/base/tables"
)

// Read yields the rows of one table, in no set order. It leaves out the rows of
// a batch that is still being stored, or whose writer died. After an error, which
// names the file, it yields no more.
func Read[T Row](dir string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := tables.Scan(dir, TableOf[T](), func(row T) bool { return yield(row, nil) }); err != nil {
			yield(*new(T), err)
		}
	}
}

// TableOf returns the name of the table that has such rows.
func TableOf[T Row]() string {
	var row T
	return row.table()
}
