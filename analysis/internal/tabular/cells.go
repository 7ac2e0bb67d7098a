package tabular

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// exact writes a cell without rounding.
func exact(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case string:
		return cell
	case Numeric:
		return string(cell)
	default:
		return asJSON(cell)
	}
}

func asJSON(cell any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(cell); err != nil { // Only a number that is not finite fails.
		return "null"
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// equal compares numbers by value, so that 1e-5 finds 0.00001.
func equal(cell any, text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	if err == nil && isNumber(cell) && exact(cell) == exact(number) {
		return true
	}
	return exact(cell) == text
}

// Rounded writes a cell for reading.
func Rounded(cell any) string {
	switch cell := cell.(type) {
	case float64:
		return wording.Decimals(cell, 3)
	case Small:
		return fmt.Sprintf("%.3g", float64(cell))
	case []float64:
		words := make([]string, len(cell))
		for i, number := range cell {
			words[i] = Rounded(number)
		}
		return "[" + strings.Join(words, ", ") + "]"
	default:
		return exact(cell)
	}
}

func isNumber(cell any) bool {
	switch cell.(type) {
	case int, int64, float64, Small, Setting, Numeric:
		return true
	default:
		return false
	}
}

// numeric reports whether a column holds numbers, or nothing.
func numeric(rows [][]any, column int) bool {
	for _, row := range rows {
		if row[column] != nil && !isNumber(row[column]) {
			return false
		}
	}
	return true
}
