package sheet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARowOfUnitsOrOfTotalsIsNoRecord(t *testing.T) {
	for rows, want := range map[string]string{
		",$\npen,1.5\nink,2\n":        "row 2 looks like the columns' units",
		"pen,1.5\nink,2\nTotal,3.5\n": "row 4 looks like the total",
		"pen,1.5\nink,2\nsum,7\n":     "",
		"pen,free\nink,2\n":           "",
		",1.5\nink,2\n":               "",
	} {
		path := filepath.Join(t.TempDir(), "cases.csv")
		if err := os.WriteFile(path, []byte("item,price\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
		records, err := ReadRecords(path)
		if want == "" && len(records) != strings.Count(rows, "\n") {
			t.Errorf("%q gave %d records and %v", rows, len(records), err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, want %q", rows, err, want)
		}
	}
}
