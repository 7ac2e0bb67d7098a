package live

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// fewestToHoldOut is how many different cases a list must have for some to be held out.
const fewestToHoldOut = 30

// caseList is the key `cases`: keywords for reset.
type caseList struct {
	keywords []json.RawMessage
	// originals has, for each row, the first that is equal to it.
	originals         []int
	training, heldOut []int // rows
}

func (d *definition) readCases(v *document.Value) error {
	if v == nil {
		return nil
	}
	rows := lo.Map(v.Items, func(item *document.Value, _ int) json.RawMessage { return item.JSON() })
	d.Cases = v.JSON()
	var err error
	switch v.Kind {
	case document.List:
	case document.Scalar:
		var path string
		if path, err = v.AbsolutePath(); err == nil {
			d.Cases = lo.Must(json.Marshal(path))
			rows, err = sheet.ReadRecords(path)
		}
	default:
		err = errors.New("expected a list of cases, or a CSV, JSON Lines or Parquet file")
	}
	if err == nil {
		d.cases, err = newCaseList(rows)
	}
	if err != nil {
		return v.Errorf("%v", err)
	}
	return nil
}

func newCaseList(rows []json.RawMessage) (*caseList, error) {
	if len(rows) == 0 || len(rows) > maxCases {
		return nil, fmt.Errorf("needs from 1 to %d cases, not %d", maxCases, len(rows))
	}
	list := &caseList{keywords: rows}
	firstOf := map[string]int{} // by digest
	for i, row := range rows {
		if gjson.ParseBytes(row).Type == gjson.Number {
			rows[i] = fmt.Appendf(nil, `{"seed":%s}`, row)
		}
		if !gjson.ParseBytes(rows[i]).IsObject() {
			return nil, fmt.Errorf("case %d is %.60s; a case is keywords for reset, as in {level: 2}, or a seed",
				i+1, row)
		}
		digest := fmt.Sprintf("%x", sha256.Sum256(withSortedKeys(rows[i])))
		firstOf[digest] = lo.ValueOr(firstOf, digest, i)
		list.originals = append(list.originals, firstOf[digest])
	}
	list.split(firstOf)
	return list, nil
}

// withSortedKeys gives the same bytes for values that differ only in the order of their keys.
func withSortedKeys(value json.RawMessage) json.RawMessage {
	return json.RawMessage(gjson.GetBytes(value, `@pretty:{"sortKeys":true}`).Raw)
}

// split holds rows out by their digests, so that copies stay together, and the order of the rows does not matter.
func (l *caseList) split(firstOf map[string]int) {
	isHeldOut := map[int]bool{}
	if len(firstOf) >= fewestToHoldOut {
		digests := slices.Sorted(maps.Keys(firstOf))
		for _, digest := range digests[:int(envs.DefaultHoldout*float64(len(digests)))] {
			isHeldOut[firstOf[digest]] = true
		}
	}
	l.heldOut, l.training = lo.FilterReject(lo.Range(len(l.keywords)), func(row, _ int) bool {
		return isHeldOut[l.originals[row]]
	})
}

// A case's Detail has its seed in the low half, and its row in the high one.
func seedOf(c envs.Case) uint32 { return uint32(c.Detail) }
func rowOf(c envs.Case) int     { return int(c.Detail >> 32) }

// draw returns a fresh case, on one of some rows if the cases are listed. Its seed has 31 bits, which
// every generator takes, unless its row has one.
func (l *caseList) draw(rows []int, random rand.Source) envs.Case {
	seed := random.Uint64() >> 33
	if l == nil {
		return envs.Case{Detail: seed}
	}
	row := rows[rand.New(random).IntN(len(rows))]
	if own := gjson.GetBytes(l.keywords[row], "seed"); own.Type == gjson.Number {
		seed = uint64(uint32(own.Int()))
	}
	return envs.Case{Detail: uint64(row)<<32 | seed}
}

// sides returns the rows to train on, and any that are held out.
func (l *caseList) sides() (training, heldOut []int) {
	if l == nil {
		return nil, nil
	}
	return l.training, l.heldOut
}

// describe names a case so that its user can play it again.
func (l *caseList) describe(c envs.Case) string {
	if l == nil {
		return fmt.Sprint("seed ", seedOf(c))
	}
	return fmt.Sprintf("case %d, seed %d", rowOf(c)+1, seedOf(c))
}
