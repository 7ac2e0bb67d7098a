package numbering

import "math/bits"

// Span is the ranks from First up to End.
type Span struct{ First, End int }

// smallSpan is a size under which sharing out the work costs more than it gains.
const smallSpan = 1 << 12

// maxPrefix is how many questions' digits may tell the spans of a family apart.
const maxPrefix = 6

// Waves divides all ranks into spans whose words begin alike. A question leads from a span either to a
// higher rank of that span, or into the next wave. So the spans of a wave can be solved side by side.
func (n *Numbering) Waves() [][]Span {
	waves := make([][]Span, maxPrefix+1)
	for i := range n.Families {
		family := &n.Families[i]
		whole := Span{First: int(family.First), End: int(n.Size)}
		if i+1 < len(n.Families) {
			whole.End = int(n.Families[i+1].First)
		}
		// Each combination of the known findings has a part of its own.
		size := whole.End - whole.First
		for _, f := range members(family.Known) {
			size /= n.Packing[f].Values
		}
		prefix := n.prefix(family, size)
		for first := whole.First; first < whole.End; first += size {
			n.divide(waves, family, Span{first, first + size}, prefix, 0)
		}
	}
	return waves
}

// prefix returns the findings by whose digits so many of a family's words are to be divided.
func (n *Numbering) prefix(family *Family, size int) (findings []int) {
	for _, f := range members(family.Tracked) {
		if size < smallSpan || len(findings) == maxPrefix {
			break
		}
		findings = append(findings, f)
		size = int(family.Later[f*(n.Questions+1)+n.Questions])
	}
	return findings
}

// divide adds a span to the waves, in a part for each way that the digits of some findings can go on.
func (n *Numbering) divide(waves [][]Span, family *Family, span Span, findings []int, asked int) {
	if len(findings) == 0 || asked == n.Questions {
		waves[asked] = append(waves[asked], span)
		return
	}
	at := findings[0]*(n.Questions+1) + n.Questions - asked
	first := span.First + int(family.Later[at])
	n.divide(waves, family, Span{span.First, first}, findings[1:], asked)
	for size := int(family.Later[at-1]); first < span.End; first += size {
		n.divide(waves, family, Span{first, first + size}, findings[1:], asked+1)
	}
}

// NoiseWords lists how much noise was asked in each of the words that begin alike up to the digits
// of noise, and have so many questions left there. Those words have neighbouring ranks.
func (f *Family) NoiseWords(left int) []int {
	words := []int{0}
	for _, class := range f.Noise {
		var longer []int
		for _, asked := range words {
			for more := 0; more <= min(left-asked, bits.OnesCount64(class)); more++ {
				longer = append(longer, asked+more)
			}
		}
		words = longer
	}
	return words
}
