package document

// Subject is what a file, or a definition inside one, is about.
type Subject int

// The subjects of a file.
const (
	// Study is also the subject of anything that has no telling key. Its reader then
	// says what is missing.
	Study Subject = iota
	AskCommit
	Workflow
	Table
	Python
)

// Subject tells by its keys what a value defines. Nothing else decides this.
func (v *Value) Subject() Subject {
	switch {
	case v.Get("env") != nil:
		return Study
	case v.Get("python") != nil:
		return Python
	case v.Get("tiers") != nil || v.Get("tickets") != nil:
		return Workflow
	case v.Get("cases") != nil && (v.Get("findings") != nil || v.Get("states") != nil):
		return Table
	case v.Get("findings") != nil || v.Get("families") != nil:
		return AskCommit
	default:
		return Study
	}
}
