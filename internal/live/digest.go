package live

// digest stands for a sequence of numbers and texts. It is the same in every process, since inputs of the
// network go by it.
type digest uint64

// with mixes by the finaliser of SplitMix64.
func (d digest) with(word uint64) digest {
	x := uint64(d)*0x9E3779B97F4A7C15 + word + 1
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return digest(x ^ x>>31)
}

// withText takes the text's FNV-1a hash.
func (d digest) withText(text string) digest {
	hash := uint64(14695981039346656037)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 1099511628211
	}
	return d.with(hash)
}
