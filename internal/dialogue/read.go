package dialogue

import (
	"encoding/json"
	"iter"
	"regexp"
	"strings"
	"unicode"
)

// Move is an action as OpenEnv carries it.
type Move struct {
	Verb  string `json:"action_type"`
	Query string `json:"query"`
}

func (m Move) String() string { return strings.TrimSuffix(m.Verb+": "+m.Query, ": ") }

// The verbs of questions and commits. Those of one kind mean the same.
const (
	ask           = "ask"
	askSymptom    = "ask_symptom"
	orderTest     = "order_test"
	commit        = "commit"
	giveDiagnosis = "give_diagnosis"
	// GiveUp ends an episode as running out of turns does.
	GiveUp = "give_up"
)

var synonyms = map[string]string{askSymptom: ask, orderTest: ask, giveDiagnosis: commit}

var (
	tagged        = regexp.MustCompile(`(?is)<action>(.*?)</action>`)
	investigation = regexp.MustCompile(
		`(?i)following\s+investigation(?:\(s\)|s)?\s+should\s+be\s+performed[\s*]*:[\s*]*([^\n]*)`,
	)
	// A diagnosis must open a sentence, so a current or differential one is none.
	diagnosis = regexp.MustCompile(
		`(?im)(?:^|[.!?]\s)[ \t*#>-]*(?:(?:the\s+)?final\s+)?diagnosis[ \t*]*:[\s*]*([^\n]*)`,
	)
	bare = regexp.MustCompile(`(?s)\A[\s*` + "`" + `]*([A-Za-z_ ]+?)[\s*]*(?::\s*(.*?))?[\s` + "`" + `]*\z`)
	// afterName is a remark in brackets, or further lines.
	afterName = regexp.MustCompile(`(?s)[(\n].*`)
	// sentenceEnd cuts off a reason that follows a name.
	sentenceEnd = regexp.MustCompile(`(?s)\.(\s.*)?\z`)
)

// Read finds the move in a model's reply: in an action tag, a JSON object, or one of
// DiagAgent's two sentences, or as all of the reply. Of several, the first counts,
// since a model that runs on is imagining later turns. It returns no verb if there is none.
func Read(reply string) Move {
	reply = WithoutThinking(reply)
	inTag := tagged.FindStringSubmatch(reply)
	if inTag != nil {
		reply = inTag[1]
	}
	for object := range Objects(reply) {
		move := Move{}
		if json.Unmarshal(object, &move) == nil && move.Verb != "" {
			return move
		}
	}
	asked := investigation.FindStringSubmatchIndex(reply)
	named := diagnosis.FindStringSubmatchIndex(reply)
	name := func(at []int) string { return strings.TrimSpace(sentenceEnd.ReplaceAllString(reply[at[2]:at[3]], "")) }
	switch {
	case asked != nil && (named == nil || asked[0] < named[0]):
		return Move{ask, name(asked)}
	case named != nil:
		return Move{commit, name(named)}
	}
	whole := bare.FindStringSubmatch(reply)
	if whole != nil {
		return Move{whole[1], whole[2]}
	}
	return Move{}
}

// maxBraces bounds the search of a reply that is all braces.
const maxBraces = 32

// Objects yields the JSON objects in a model's reply, outside its thinking. One that is
// inside another comes after it.
func Objects(reply string) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		text := WithoutThinking(reply)
		for range maxBraces {
			start := strings.IndexByte(text, '{')
			if start < 0 {
				return
			}
			var object json.RawMessage
			if json.NewDecoder(strings.NewReader(text[start:])).Decode(&object) == nil && !yield(object) {
				return
			}
			text = text[start+1:]
		}
	}
}

// words drops case and punctuation, so that "Heart attack." is heart_attack. Names are
// compared whole: "no pneumonia" is not pneumonia.
func words(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	}), " ")
}
