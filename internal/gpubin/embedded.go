package gpubin

import (
	"bytes"
	"debug/elf"
	"strings"
)

// unpackArrays visits the SPIR-V modules that a program holds as arrays of words, as glslc -mfmt=c and xxd make them.
func (u unpacker) unpackArrays(f *elfFile) error {
	for i, s := range f.sections {
		if s.kind != elf.SHT_PROGBITS || !strings.HasPrefix(s.name, ".rodata") && !strings.HasPrefix(s.name, ".data") && !strings.HasPrefix(s.name, ".lrodata") {
			continue
		}
		data, err := f.contents(uint64(i))
		if err != nil {
			return err
		}
		for {
			at := bytes.Index(data, []byte(spirvMagic))
			if at < 0 {
				break
			}
			size := spirvSize(data[at:])
			if size > 0 {
				if err := u.emit(spirvFormat, spanOf(data[at:at+size])); err != nil {
					return err
				}
			}
			data = data[at+max(size, len(spirvMagic)):]
		}
	}
	return nil
}

// spirvSize finds where a module ends, which nothing in it says: after the last of its functions.
// It is 0 if data only happens to start with the magic number.
func spirvSize(data []byte) (size int) {
	const header, opCapability, opFunctionStart, opFunctionLast, opSourceLine, opNoSourceLine = 20, 17, 54, 56, 8, 317
	if len(data) < header+4 || u32(data, 4)>>16 != 1 || u16(data, header) != opCapability {
		return 0
	}
	for at := header; at+4 <= len(data); {
		op, length := u16(data, at), 4*int(u16(data, at+2))
		between := at == size
		if length == 0 || at+length > len(data) || between && op != opFunctionStart && op != opSourceLine && op != opNoSourceLine {
			break
		}
		at += length
		if op == opFunctionLast {
			size = at
		}
	}
	return size
}
