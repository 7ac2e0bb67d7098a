package dialogue

import (
	"regexp"
	"strings"
)

// WithoutThinking returns what a reply says aloud.
func WithoutThinking(reply string) string {
	return withoutBlocks(otherMarks.Replace(finalChannel(reply)))
}

// gpt-oss thinks in the channel `analysis`, and answers in `final`. A decoder that skips special
// tokens leaves just the names, run into the text.
var (
	markedFinal    = regexp.MustCompile(`(?s)<\|channel\|>final\b.*?<\|message\|>(.*?)(?:<\|(?:return|end)\|>|\z)`)
	markedThinking = regexp.MustCompile(`<\|channel\|>(?:analysis|commentary)`)
	bareFinal      = regexp.MustCompile(`(?s)\A(?:.*assistantfinal|\s*analysis.*assistant\s+final)(.*)`)
	bareThinking   = regexp.MustCompile(`\A\s*(?:assistant)?analysis[\pL\pN<]`)
)

func finalChannel(reply string) string {
	for _, final := range []*regexp.Regexp{markedFinal, bareFinal} {
		if found := final.FindStringSubmatch(reply); found != nil {
			return found[1]
		}
	}
	if markedThinking.MatchString(reply) || bareThinking.MatchString(reply) {
		return ""
	}
	return reply
}

// otherMarks are those of Magistral, Seed-OSS and Gemma 4.
var otherMarks = strings.NewReplacer(
	"[THINK]", "\n<think>", "[/THINK]", "</think>",
	"<seed:think>", "\n<think>", "</seed:think>", "</think>",
	"<|channel>", "\n<think>", "<channel|>", "</think>",
)

var (
	thinkingTag = regexp.MustCompile(`(?i)<(/?)(think|thinking)>`)
	// midSentence matches text after which a tag is only being spoken of.
	midSentence = regexp.MustCompile(`[^\s>][ \t]*\z`)
)

// block is a block of thinking that has been opened.
type block struct {
	name        string
	isMentioned bool // Its tag stood in the middle of a sentence.
	hasInner    bool // The other tag has been opened inside it.
}

// withoutBlocks removes the blocks of thinking, and one that was cut off. A chat template may have
// opened <think> before the reply began, so all is thinking up to a closing tag that has no opening
// one of its own.
func withoutBlocks(reply string) string {
	var aloud string
	var open *block
	next := 0
	for _, at := range thinkingTag.FindAllStringSubmatchIndex(reply, -1) {
		before := reply[next:at[0]]
		next = at[1]
		closes := at[3] > at[2]
		name := strings.ToLower(reply[at[4]:at[5]])
		switch {
		case open == nil && !closes:
			aloud += before
			open = &block{name: name, isMentioned: midSentence.MatchString(before)}
		case !closes:
			open.hasInner = open.hasInner || name != open.name
		case open == nil, name == "think" && (open.name != name || open.isMentioned):
			aloud = ""
			open = nil
		case name == open.name || !open.hasInner:
			open = nil
		}
	}
	if open != nil {
		return aloud
	}
	return aloud + reply[next:]
}
