package gpubin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Read finds the device code in a binary of any supported format. To compare builds, use ReadOutput.
func Read(data []byte) (*Binary, error) { return read(spanOf(data), unpacker{}) }

// ReadFile is Read for a file. It reads only the parts that hold device code, one image at a time.
func ReadFile(path string) (binary *Binary, err error) {
	err = withFile(path, func(s span) error {
		binary, err = read(s, unpacker{})
		return err
	})
	return binary, err
}

func withFile(path string, use func(span) error) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a pipe must not wait for a writer.
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: %w", path, ErrNoDeviceCode)
	}
	return within(path, use(span{file: f, size: uint64(info.Size())}))
}

// eachModule parses every image in s.
func (u unpacker) eachModule(s span, visit func(image, *module) error) error {
	found := false
	s, notes := cutNotes(s)
	u.visit = func(im image) error {
		m, err := im.parse()
		if errors.Is(err, ErrNoDeviceCode) && im.member {
			im.format = unknownFormat
			m, err = im.parse()
		}
		if errors.Is(err, ErrNoDeviceCode) {
			return nil
		} else if err != nil {
			return err
		}
		found = true
		if notes != nil {
			notes.addShared(m, im.format)
		}
		return visit(im, m)
	}
	err := u.unpack(s)
	if err == nil && !found {
		return ErrNoDeviceCode
	}
	return err
}

func (im image) parse() (*module, error) {
	switch im.format {
	case cubinFormat:
		return parseCubin(im.data)
	case amdFormat:
		return parseCodeObject(im)
	case ptxFormat:
		m, _, err := parsePTX(im.data)
		return m, err
	case spirvFormat:
		return parseSPIRV(im.data)
	case bitcodeFormat:
		return parseBitcode(im)
	default:
		m := &module{arch: im.arch, relocatable: im.format == ltoFormat}
		m.add(string(im.format), codeNode).body = im.data
		return m, nil
	}
}

// unreadSymbol stands for the symbol of a part that is not parsed.
const unreadSymbol = "(unread)"

// definitions holds the copies of each function.
type definitions map[functionKey][]model.Function

func (d definitions) add(f model.Function) { d[keyOf(&f)] = append(d[keyOf(&f)], f) }

func (d definitions) merged() (functions []model.Function) {
	for _, copies := range d {
		functions = append(functions, mergeCopies(copies))
	}
	slices.SortFunc(functions, compareFunctions)
	return functions
}

func read(s span, u unpacker) (*Binary, error) {
	binary := &Binary{}
	var sums []digest.Sum
	entries, secondary, unread := definitions{}, definitions{}, definitions{}
	defined, undefined := map[string]bool{}, map[string]bool{}
	err := u.eachModule(s, func(im image, m *module) error {
		if sum := m.hash(); !sum.IsZero() { // Linking a program adds an empty cubin.
			sums = append(sums, sum)
		}
		exported := map[string]bool{}
		for _, name := range m.defined {
			exported[name] = true
		}
		for _, n := range m.nodes {
			f := *cmp.Or(n.entry, &model.Function{})
			f.Symbol, f.Arch, f.Hash = n.name, m.arch, n.sum
			switch {
			case im.format == ltoFormat, im.format == unknownFormat:
				f.Name, f.Symbol = string(im.format), unreadSymbol
				unread.add(f)
			case n.entry != nil && !im.fallback:
				entries.add(f)
			case n.entry != nil, im.format == ptxFormat && !im.fallback && n.kind == codeNode && exported[n.name]:
				secondary.add(f)
			}
		}
		if !im.fallback { // The cubin beside it says what a link needs.
			binary.Relocatable = binary.Relocatable || m.relocatable || im.relocatable
			maps.Copy(defined, exported)
			for _, name := range m.undefined {
				undefined[name] = true
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(undefined, func(name string, _ bool) bool { return defined[name] })
	binary.Hash, binary.Defined, binary.Undefined = sumOfSet(sums), symbolList(defined), symbolList(undefined)
	binary.Functions, binary.Secondary, binary.Unread = append([]model.Function{}, entries.merged()...), secondary.merged(), unread.merged()
	return binary, nil
}

// mergeCopies makes one function of those that several sources define under one name.
func mergeCopies(copies []model.Function) model.Function {
	slices.SortFunc(copies, func(a, b model.Function) int { return compareSums(a.Hash, b.Hash) })
	copies = slices.CompactFunc(copies, func(a, b model.Function) bool { return a.Hash == b.Hash })
	f := copies[0]
	f.Name = cmp.Or(f.Name, Demangle(f.Symbol))
	if len(copies) > 1 {
		for _, c := range copies {
			f.Copies = append(f.Copies, c.Hash)
		}
		f.Hash = sumOfSet(f.Copies)
	}
	return f
}

func symbolList(names map[string]bool) []model.Symbol {
	var list []model.Symbol
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !suppliedByRuntime(name) {
			list = append(list, model.Symbol{Name: Demangle(name), Mangled: name})
		}
	}
	return list
}
