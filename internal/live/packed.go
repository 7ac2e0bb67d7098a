package live

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// Writing floats as text takes a worker longer than many a step. So it sends a flat array of them as
// {"$float32":"BASE64"}, or likewise as $float64, with the least significant byte first.

var packedArray = regexp.MustCompile(`\{"\$float(?:32|64)":"[^"]*"\}`)

// unpack appends the numbers of some JSON, if it is such an array, and also returns how many bits each had.
func unpack(dst []float64, raw string) (numbers []float64, bits int) {
	const opening, closing = len(`{"$float32":"`), len(`"}`)
	if !strings.HasPrefix(raw, `{"$float`) || len(raw) < opening+closing {
		return dst, 0
	}
	data, _ := base64.StdEncoding.DecodeString(raw[opening : len(raw)-closing]) // The worker has written it.
	if strings.HasPrefix(raw, `{"$float32`) {
		for ; len(data) >= 4; data = data[4:] {
			dst = append(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(data))))
		}
		return dst, 32
	}
	for ; len(data) >= 8; data = data[8:] {
		dst = append(dst, math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	return dst, 64
}

// readable writes out an observation's packed arrays.
func readable(observation string) string {
	return packedArray.ReplaceAllStringFunc(observation, func(raw string) string {
		numbers, bits := unpack(nil, raw)
		texts := lo.Map(numbers, func(number float64, _ int) string {
			return strconv.FormatFloat(number, 'g', -1, bits)
		})
		return "[" + strings.Join(texts, ",") + "]"
	})
}
