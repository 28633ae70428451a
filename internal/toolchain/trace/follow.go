package trace

import "bytes"

// Follower reads preprocessed text while it is being written, which leaves little to do afterwards.
type Follower struct {
	reader   *reader
	searched int
}

// Follow is Read for text that is still to come.
func Follow(roots []string) *Follower { return &Follower{reader: newReader(roots)} }

// Grown takes all the text so far, and reads it up to its last line marker.
func (f *Follower) Grown(text []byte) {
	from, marker := f.searched, -1
	f.searched = len(text)
	if !f.reader.torn {
		marker = bytes.LastIndex(text[from:], []byte("\n# "))
	}
	if marker < 0 {
		return
	}
	// A backslash would join the marker to the line before it.
	if whole := text[:from+marker+1]; !bytes.HasSuffix(bytes.TrimRight(whole, " \t\f\v\r\n"), []byte(`\`)) {
		f.reader.read(whole)
	}
}

// Finish takes the complete text.
func (f *Follower) Finish(text []byte) *Trace {
	if f.reader.torn { // What looked like a marker was inside a raw string or a comment.
		return Read(text, f.reader.roots)
	}
	return f.reader.read(text)
}
