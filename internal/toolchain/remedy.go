package toolchain

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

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
	if usual == "" || slices.ContainsFunc(s.Flags, func(flag string) bool { return HasPrefix(flag, option, "-"+option) }) {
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
