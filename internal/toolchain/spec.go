package toolchain

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// Spec asks a family for its default command, which compiles device code only.
type Spec struct {
	Language lang.Language
	Source   string // as it should appear in the command
	Output   string
	Arch     string
	Flags    []string // a target among them replaces Arch
	Guessed  bool     // nobody gave flags, so allow what real projects commonly need
	Remedies []Remedy // what the source has asked for beyond that
	Programs Programs
}

// HasFlag reports whether one of the flags starts with one of the prefixes.
func (s Spec) HasFlag(prefixes ...string) bool {
	return slices.ContainsFunc(s.Flags, func(flag string) bool { return HasPrefix(flag, prefixes...) })
}

// LastArgs ends a default command. The flags come after the family's own, which they may then override.
func (s Spec) LastArgs() []string { return slices.Concat(s.Flags, []string{s.Source, "-o", s.Output}) }

// Remedy is a change to a guessed command that a source can ask for. A family ignores those that it has no flag for.
type Remedy string

// The remedies. Their values are stored.
const (
	NewerStandard  Remedy = "newer standard"  // such as C++20, or OpenCL C 2.0
	Relocatable    Remedy = "relocatable"     // device symbols may be defined in other sources
	SpecificTarget Remedy = "specific target" // sm_90a in place of sm_90
)

// Standard returns the flag that selects a language standard: newer under NewerStandard, else usual, which may be "".
// It returns none if the flags select one. option is the flag's name, up to its value.
func (s Spec) Standard(option, usual, newer string) []string {
	if slices.Contains(s.Remedies, NewerStandard) {
		usual = newer
	}
	if usual == "" || s.HasFlag(option, "-"+option) {
		return nil
	}
	return []string{option + "=" + usual}
}

// Target is Arch, or under SpecificTarget the variant of it that has all the instructions of exactly that GPU.
func (s Spec) Target() string {
	if slices.Contains(s.Remedies, SpecificTarget) && hasSpecificVariant.Get().MatchString(s.Arch) {
		return s.Arch + "a"
	}
	return s.Arch
}

var hasSpecificVariant = lazyregexp.New(`^(sm|compute)_(90|\d{3})$`)
