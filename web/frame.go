package web

import "strings"

// frame is a view's markup at one moment, in pieces of about a row each.
type frame struct {
	pieces []string
	first  map[string]int // where each piece first stands
}

func newFrame(html string) *frame {
	f := &frame{first: map[string]int{}}
	for html != "" {
		end := pieceEnd(html)
		if _, seen := f.first[html[:end]]; !seen {
			f.first[html[:end]] = len(f.pieces)
		}
		f.pieces, html = append(f.pieces, html[:end]), html[end:]
	}
	return f
}

// pieceEnd finds the next row or block. Any cut is right; these make for small patches.
func pieceEnd(html string) int {
	for i := 1; i < len(html); i++ {
		if html[i] != '<' {
			continue
		}
		for _, tag := range [...]string{"<tr", "<li", "<div", "<section", "<g "} {
			if strings.HasPrefix(html[i:], tag) {
				return i
			}
		}
	}
	return len(html)
}

// step makes the next pieces of a frame: Count of the old frame's, starting at From, or else a new one.
type step struct {
	From  int    `json:"from,omitempty"`
	Count int    `json:"count,omitempty"`
	HTML  string `json:"html,omitempty"`
}

// patchFrom returns the steps that make f for a client that has old.
func (f *frame) patchFrom(old *frame) []step {
	var steps []step
	for rest := f.pieces; len(rest) > 0; {
		from, known := old.first[rest[0]]
		if !known {
			steps, rest = append(steps, step{HTML: rest[0]}), rest[1:]
			continue
		}
		n := 1
		for n < len(rest) && from+n < len(old.pieces) && rest[n] == old.pieces[from+n] {
			n++
		}
		steps, rest = append(steps, step{From: from, Count: n}), rest[n:]
	}
	return steps
}
