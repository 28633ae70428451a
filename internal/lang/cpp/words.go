package cpp

// wordFilter is a Bloom filter of the words that files mention and, with the hash inverted, define.
type wordFilter []uint64

// filterBits keeps false positives under 1% for the 50,000 words of a CUB kernel.
const filterBits = 20

func newWordFilter(files []*File) wordFilter {
	filter := make(wordFilter, 1<<filterBits/64)
	for _, f := range files {
		for _, hash := range f.words {
			filter.add(hash)
		}
		for i := range f.macros {
			filter.add(^f.macros[i].hash)
		}
	}
	return filter
}

func filterSlot(hash uint32) (index uint32, mask uint64) {
	return hash >> (32 - filterBits + 6), 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (w wordFilter) add(hash uint32) {
	index, mask := filterSlot(hash)
	w[index] |= mask
}

func (w wordFilter) has(hash uint32) bool {
	index, mask := filterSlot(hash)
	return w[index]&mask == mask
}

// pastedFrom returns words of which at least one takes part in any pasting that spells name.
// It is empty if the files lack the words to spell it.
func (w wordFilter) pastedFrom(name string) (words []string) {
	// Far beyond any real name, and it bounds the cubic search below.
	const maxName = 256
	if len(name) > maxName {
		return nil
	}
	n, middle := len(name), middleOfLongestPart(name)
	head, tail := make([]bool, n+1), make([]bool, n+1) // words can spell name[:i], name[i:]
	head[0], tail[n] = true, true
	for i := range middle {
		for j := i + 1; head[i] && j <= middle; j++ {
			head[j] = head[j] || w.hasPiece(name, i, j)
		}
	}
	for j := n; j > middle; j-- {
		for i := middle + 1; tail[j] && i < j; i++ {
			tail[i] = tail[i] || w.hasPiece(name, i, j)
		}
		for i := 0; tail[j] && i <= middle; i++ {
			if head[i] && j-i < n && w.hasPiece(name, i, j) {
				words = append(words, name[i:j])
			}
		}
	}
	return words
}

// hasPiece reports whether name[i:j] may be an operand of ##. Every letter is a word somewhere, so
// a letter or two from the inside of a part do not count: nobody pastes a name letter by letter.
func (w wordFilter) hasPiece(name string, i, j int) bool {
	if j == i+1 && isDigit(name[i]) {
		return true // it may come from a macro of the compiler's
	}
	inside := i > 0 && j < len(name) && (!isJoint(name, i) || !isJoint(name, j))
	return (j-i > 2 || !inside) && w.has(hashOf(name[i:j]))
}

func isJoint(name string, i int) bool {
	a, b := name[i-1], name[i]
	return a == '_' || b == '_' || isDigit(a) != isDigit(b) || a >= 'a' && b < 'a'
}

// middleOfLongestPart finds the most telling place in a name: the longest run of letters.
func middleOfLongestPart(name string) (middle int) {
	longest, start := 0, 0
	for i := range len(name) {
		if name[i] == '_' || isDigit(name[i]) {
			start = i + 1
		} else if i+1-start > longest {
			longest, middle = i+1-start, (start+i)/2
		}
	}
	return middle
}
