package cpp

import (
	"cmp"
	"slices"
	"strings"
)

// File is what Scan keeps of a source file. It is immutable, so goroutines may share it.
type File struct {
	Includes []Include
	Once     bool // it has #pragma once or _Pragma("once")
	HasMain  bool // it defines a host main

	macros     []macro  // sorted by hash
	conditions []string // the distinct operands of #if and #elif
	words      []uint32 // sorted hashes of the names and numbers in macros and conditions
}

// Form says how an include spells its operand.
type Form uint8

// The forms of an include.
const (
	Quoted Form = iota
	Angled
	Computed
)

// Include is an #include, #include_next, #import or #embed.
type Include struct {
	Name  string // without delimiters; for a Computed one, the operand before expansion
	Line  int
	Form  Form
	Next  bool // #include_next
	Embed bool // #embed: the file is data, not source
	Dead  bool // certainly skipped, as under #if 0
}

// macro is one #define or #undef. Few are ever expanded, so it stays text.
type macro struct {
	text    string // the name, then the parameters and body
	hash    uint32 // of the name
	nameLen uint32
}

// undefined stands in a macro's text for #undef. No body can hold a bare line break.
const undefined = "\n"

func (m macro) name() string { return m.text[:m.nameLen] }
func (m macro) rest() string { return m.text[m.nameLen:] }

// named returns the macros whose name has this hash.
func (f *File) named(hash uint32) []macro {
	low, high := 0, len(f.macros)
	for low < high {
		if mid := (low + high) / 2; f.macros[mid].hash < hash {
			low = mid + 1
		} else {
			high = mid
		}
	}
	for high < len(f.macros) && f.macros[high].hash == hash {
		high++
	}
	return f.macros[low:high]
}

// mayMention reports whether a macro or condition may hold the word with this hash.
func (f *File) mayMention(hash uint32) bool {
	_, found := slices.BinarySearch(f.words, hash)
	return found
}

// pack sorts the file's tables and drops duplicates and spare capacity.
func (f *File) pack() {
	slices.SortFunc(f.macros, func(a, b macro) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return strings.Compare(a.text, b.text)
	})
	slices.Sort(f.conditions)
	slices.Sort(f.words)
	f.macros = slices.Clone(slices.Compact(f.macros))
	f.conditions = slices.Clone(slices.Compact(f.conditions))
	f.words = slices.Clone(slices.Compact(f.words))
	f.Includes = slices.Clone(f.Includes)
}

// Defines returns a File that holds the macros of -D options: "NAME", "NAME=VALUE" or "F(x)=VALUE".
func Defines(defines []string) *File {
	var src []byte
	for _, define := range defines {
		name, value, found := strings.Cut(define, "=")
		if !found {
			value = "1"
		}
		// The blank line keeps a final backslash from swallowing the next definition.
		src = append(src, "#define "+name+" "+value+"\n\n"...)
	}
	return Scan(src)
}

// hashOf is FNV-1a, which needs no seed and so gives the same answers in every process.
func hashOf[T string | []byte](word T) uint32 {
	hash := uint32(2166136261)
	for i := range len(word) {
		hash = (hash ^ uint32(word[i])) * 16777619
	}
	return hash
}
