package gpubin

import (
	"debug/elf"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Producer says what wrote an output.
type Producer string

const (
	// KnownCompiler keeps the device code of a host object in the sections that kdev reads.
	KnownCompiler Producer = "compiler"
	// UnknownCommand may have put device code anywhere in a host object, as an array of bytes.
	UnknownCommand Producer = "command"
)

// ReadOutput reads what a kernel's command wrote. The result accounts for the whole file: what cannot be
// parsed is Unread, and counts by its bytes. It fails only if the file cannot be opened or read.
func ReadOutput(path string, by Producer) (binary *Binary, err error) {
	err = withFile(path, func(s span) error {
		var cause error
		if binary, cause = read(s, unpacker{exact: true}); cause == nil {
			return nil
		} else if _, io := errors.AsType[*fs.PathError](cause); io {
			return cause
		}
		what := "damaged or unsupported code (" + cause.Error() + ")"
		if errors.Is(cause, ErrNoDeviceCode) {
			head, err := s.head(sniffSize)
			if err != nil || by == KnownCompiler && isHostObject(head) {
				binary = &Binary{}
				return err
			}
			what = describeUnknown(head)
		}
		sum, err := digest.OfFile(path)
		binary = &Binary{Functions: []model.Function{}, Hash: sum, Unread: []model.Function{{Name: what, Symbol: unreadSymbol, Hash: sum}}}
		return err
	})
	if err != nil {
		return nil, err
	}
	return binary, nil
}

func isHostObject(head []byte) bool {
	hosts := []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64, elf.EM_PPC64, elf.EM_RISCV}
	return hasMagic(head, elf.ELFMAG+"\x02\x01") && len(head) >= elfHeaderSize && slices.Contains(hosts, elf.Machine(u16(head, 18)))
}

// nvvmMagic opens the container of NVIDIA's intermediate code.
const nvvmMagic = "\xed\x43\x4e\x7f"

func describeUnknown(head []byte) string {
	switch {
	case hasMagic(head, nvvmMagic):
		return "OptiX or LTO IR"
	case len(head) > 0 && !slices.Contains(head, 0):
		return "a text output"
	}
	return "data of an unknown format"
}

// Equal reports whether two binaries certainly hold the same device code: every part of both was read and is
// the same, or has equal bytes. Nil stands for code that is not known, and equals nothing.
func Equal(a, b *Binary) bool { return a != nil && b != nil && a.Hash == b.Hash }

// Closed reports whether all that can run is reached from the functions that Compare sees. If so, a change
// that none of them shows has no effect.
func (b *Binary) Closed() bool { return !b.Relocatable && len(b.Unread) == 0 }

// Covers reports whether comparing the entry points of early, which are all that a compile has given so far, with
// those of last would show any change. The PTX that a cubin was made from is taken to change with it.
func Covers(early, last *Binary) bool {
	return last != nil && last.Closed() && len(last.TargetsBeyond(early, func(model.Function) bool { return true })) == 0
}

// TargetsBeyond lists the targets for which b has a chosen function and other has no code. The PTX of compute_90
// does not count where other has sm_90, since the compiler sees the same source for both.
func (b *Binary) TargetsBeyond(other *Binary, chosen func(model.Function) bool) (targets []string) {
	known := map[string]bool{}
	for _, f := range other.Parts() {
		known[f.Arch], known[strings.Replace(f.Arch, "sm_", "compute_", 1)] = true, true
	}
	for _, f := range b.Parts() {
		if !known[f.Arch] && chosen(f) {
			known[f.Arch], targets = true, append(targets, f.Arch)
		}
	}
	return targets
}

// Parts lists all that has a hash of its own: the entry points, Secondary and Unread.
func (b *Binary) Parts() []model.Function { return slices.Concat(b.Functions, b.Secondary, b.Unread) }

// UnreadNote says which part of some binaries was compared by its bytes. It is "" if all was read.
func UnreadNote(binaries ...*Binary) string {
	for _, b := range binaries {
		if b != nil && len(b.Unread) > 0 {
			return "kdev cannot read " + b.Unread[0].Name + ", so it compares the bytes"
		}
	}
	return ""
}
