package rubrics

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rewardlab/rewardlab/internal/dialogue"
)

var (
	// stated matches the verdict's field with a value, in JSON, in Python or in prose.
	stated = regexp.MustCompile(`(?i)criteria\W?_?met\W+(?:(?:is|be|to|should|must)\W+)*(true|false)\b`)
	denial = regexp.MustCompile(`(?i)\b(?:false|no|not|never|cannot|unmet|unsatisfied|fail\w*)\b|n['’]t\b`)
	assent = regexp.MustCompile(`(?i)\b(?:true|yes|met|meets|satisfie[sd]|fulfil\w*)\b`)
)

// readVerdict takes only a whole true or false, in a JSON object. A reply has no verdict if it also
// gives the other, or goes on to words that may take it back: that object may be an example.
func readVerdict(reply string) (met *bool, explanation string) {
	aloud := dialogue.WithoutThinking(reply)
	afterwards := ""
	for object := range dialogue.Objects(reply) {
		var verdict struct {
			Met         any `json:"criteria_met"`
			Explanation any `json:"explanation"`
		}
		_ = json.Unmarshal(object, &verdict) // Any object fits.
		said, known := map[string]bool{"true": true, "false": false}[strings.ToLower(fmt.Sprint(verdict.Met))]
		if known {
			met = &said
			explanation, _ = verdict.Explanation.(string)
			afterwards = aloud[strings.LastIndex(aloud, string(object))+len(object):]
		}
	}
	if met == nil || isContradicted(*met, aloud, afterwards) {
		return nil, ""
	}
	return met, explanation
}

func isContradicted(met bool, whole, afterwards string) bool {
	for _, found := range stated.FindAllStringSubmatch(whole, -1) {
		if !strings.EqualFold(found[1], strconv.FormatBool(met)) {
			return true
		}
	}
	if denial.MatchString(afterwards) {
		return met
	}
	return !met && assent.MatchString(afterwards)
}
