// Package record describes all that one compile depended on, as labelled facts about the file
// system, and checks whether those facts still hold.
//
// It keeps three invariants:
//
//  1. A record lists what was looked for in vain, as well as what was read. Without that, a new header
//     that shadows an old one would go unnoticed.
//  2. A file's status stands for its content only if the file was older than stampTrustAge when it was
//     read. Without that, two writes within one tick of the file system's clock would look like one.
//  3. A fact that cannot be checked, or is of an unknown kind, does not hold. Without that, a damaged
//     or newer record would vouch for anything.
package record

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Kind labels a fact.
type Kind string

// The kinds of fact.
const (
	Source        Kind = "source"  // a file with content Sum, of which only Tokens matters if that is set; a link leads to Value
	Data          Kind = "data"    // a file with content Sum
	Tool          Kind = "tool"    // the same, for a part of the compiler
	Absent        Kind = "absent"  // a folder without the names in Value, which slashes separate
	Type          Kind = "type"    // a path that is a "file", a "folder", "broken" or "none"
	Link          Kind = "link"    // a path whose real path is Value
	Listing       Kind = "listing" // a glob whose matches hash to Sum
	Program       Kind = "program" // a name that PATH resolves to Value
	OnceDuplicate Kind = "twin"    // a #pragma once file whose likeness to the file Value hashes to Sum
	// Variables lists as Value, with hashes of their values, the variables that are set and that the files after it name.
	Variables Kind = "variables"
)

// Fact is one thing that was true of the file system during a compile.
type Fact struct {
	Kind   Kind
	Path   string
	Value  string
	Sum    digest.Sum
	Tokens digest.Sum
	Stamp  Stamp // lets a check skip reading
	// recent says that the file was too new for Stamp to prove anything later.
	recent bool
}

// IsFile reports whether the fact is about a file's content.
func (f *Fact) IsFile() bool { return f.Kind == Source || f.Kind == Data || f.Kind == Tool }

// absentPaths yields the paths that a fact of kind Absent says are not there.
func (f *Fact) absentPaths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range strings.SplitSeq(f.Value, "/") {
			if !yield(strings.TrimSuffix(f.Path, "/") + "/" + name) {
				return
			}
		}
	}
}

// Record is all that one compile depended on. The facts about paths outside the project are
// the same for many kernels, so they are kept, and checked, apart.
type Record struct {
	Inside, Outside []Fact
	// outsideIdentity, if set, spares hashing Outside for each kernel that shares it.
	outsideIdentity func() digest.Sum
}

// Of returns the record of two sections that hold, as they are today.
func Of(inside, outside Difference) *Record {
	return &Record{Inside: inside.Now, Outside: outside.Now, outsideIdentity: outside.identity}
}

// Facts yields every fact.
func (r *Record) Facts() iter.Seq[*Fact] {
	return func(yield func(*Fact) bool) {
		for _, section := range [][]Fact{r.Inside, r.Outside} {
			for i := range section {
				if !yield(&section[i]) {
					return
				}
			}
		}
	}
}

// Paths lists the files that were read, and the other paths at which a change would matter.
func (r *Record) Paths() (read, watched []string) {
	for f := range r.Facts() {
		switch f.Kind {
		case Source, Data, Tool:
			read = append(read, f.Path)
		case Absent:
			watched = slices.AppendSeq(watched, f.absentPaths())
		case Type, Link:
			watched = append(watched, f.Path)
		case Listing, Program, OnceDuplicate, Variables:
		}
	}
	return read, watched
}

// Add appends the facts of another record.
func (r *Record) Add(other Record) {
	*r = Record{Inside: slices.Concat(r.Inside, other.Inside), Outside: slices.Concat(r.Outside, other.Outside)}
}

// InputsOf returns the paths that facts about tools are about.
func InputsOf(facts []Fact) (inputs toolchain.Inputs) {
	for _, f := range facts {
		switch f.Kind {
		case Data:
			inputs.Data = append(inputs.Data, f.Path)
		case Tool:
			inputs.Tools = append(inputs.Tools, f.Path)
		case Absent:
			inputs.Absent = slices.AppendSeq(inputs.Absent, f.absentPaths())
		case Type:
			inputs.Probed = append(inputs.Probed, f.Path)
		case Link:
			inputs.Links = append(inputs.Links, f.Path)
		case Listing:
			inputs.Listings = append(inputs.Listings, strings.TrimSuffix(f.Path, "/*"))
		case Program:
			inputs.Programs = append(inputs.Programs, toolchain.Program{Name: f.Path, Path: f.Value})
		case Source, OnceDuplicate, Variables:
		}
	}
	return inputs
}

// Identity hashes the facts without their stamps.
func (r *Record) Identity() digest.Sum {
	if r.outsideIdentity != nil {
		return identify(r.Inside, r.outsideIdentity())
	}
	return identify(r.Inside, identify(r.Outside, digest.Sum{}))
}

func identify(facts []Fact, rest digest.Sum) digest.Sum {
	var hash digest.Stream
	for i := range facts {
		f := &facts[i]
		hash.Text(string(f.Kind))
		hash.Text(f.Path)
		hash.Text(f.Value)
		hash.Bytes(f.Sum[:])
	}
	hash.Bytes(rest[:])
	return hash.Sum()
}

// header starts every stored section, and names its format.
const header = "kdev record 1\n"

// ErrFormat means that stored facts cannot be read.
var ErrFormat = errors.New("the record is damaged or of another format")

// Encode writes facts one to a line, as kind, path, value, sum, tokens and stamp between tabs.
func Encode(facts []Fact, roots PathMap) []byte {
	text := []byte(header)
	for _, f := range facts {
		if f.Kind != Absent {
			f.Value = roots.normalizePath(f.Value)
		}
		text = append(append(text, f.Kind...), '\t')
		for _, field := range []string{roots.normalizePath(f.Path), f.Value} {
			if strings.ContainsAny(field, "\t\n\"") {
				field = strconv.Quote(field)
			}
			text = append(append(text, field...), '\t')
		}
		for _, sum := range []digest.Sum{f.Sum, f.Tokens} {
			if !sum.IsZero() {
				text = append(text, sum.String()...)
			}
			text = append(text, '\t')
		}
		if !f.recent && f.Stamp != (Stamp{}) {
			text = fmt.Appendf(text, "%x %x %x %x", f.Stamp.Size, f.Stamp.Modified, f.Stamp.Changed, f.Stamp.Inode)
		}
		text = append(text, '\n')
	}
	return text
}

// Decode reads what Encode wrote. The facts point into data, which must not change afterwards.
func Decode(data []byte, roots PathMap) ([]Fact, error) {
	text, ok := strings.CutPrefix(unsafe.String(unsafe.SliceData(data), len(data)), header)
	if !ok {
		return nil, ErrFormat
	}
	facts := make([]Fact, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		var fields [5]string
		for i := range fields {
			if fields[i], line, ok = strings.Cut(line, "\t"); !ok {
				return nil, ErrFormat
			}
			if strings.HasPrefix(fields[i], `"`) {
				fields[i], _ = strconv.Unquote(fields[i])
			}
		}
		f := Fact{Kind: Kind(fields[0]), Path: roots.Expand(fields[1]), Value: roots.Expand(fields[2]), Stamp: parseStamp(line)}
		if !parseSum(&f.Sum, fields[3]) || !parseSum(&f.Tokens, fields[4]) {
			return nil, ErrFormat
		}
		facts = append(facts, f)
	}
	return facts, nil
}

func parseSum(sum *digest.Sum, text string) bool {
	var digits [2 * len(sum)]byte
	return text == "" || len(text) == copy(digits[:], text) && sum.UnmarshalText(digits[:len(text)]) == nil
}

// parseStamp yields the zero stamp, which proves nothing, for text that it cannot read.
func parseStamp(text string) Stamp {
	var numbers [4]int64
	text = strings.TrimSuffix(text, "\n")
	for i := range numbers {
		var field string
		var err error
		if field, text, _ = strings.Cut(text, " "); field == "" {
			return Stamp{}
		}
		if numbers[i], err = strconv.ParseInt(field, 16, 64); err != nil {
			return Stamp{}
		}
	}
	return Stamp{Size: numbers[0], Modified: numbers[1], Changed: numbers[2], Inode: numbers[3]}
}

// Show returns a path as people know it: real, and from the root if it is below it.
func Show(root, path string) string {
	if strings.Contains(path, "/../") {
		dir, name := filepath.Split(path)
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			path = filepath.Join(real, name)
		}
	}
	return strings.TrimPrefix(filepath.Clean(path), strings.TrimSuffix(root, "/")+"/")
}
