package gpubin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// ListingOptions say where the tools are, and what to list.
type ListingOptions struct {
	Env       []string `json:"env,omitempty"`       // of the tools, and whose PATH is searched; nil is this process's
	ToolDirs  []string `json:"tool_dirs,omitempty"` // tried before PATH: the compiler's folder
	Only      []string `json:"only,omitempty"`      // symbols, with the callees and data that they use; empty is all
	Fallbacks bool     `json:"fallbacks,omitempty"` // also the PTX that a fatbin holds beside a cubin
}

// Listing is the text of an entry point, a device function or an initialised variable, free of addresses.
type Listing struct {
	Name   string   `json:"name"`
	Symbol string   `json:"symbol"`
	Arch   string   `json:"arch"`
	Lines  []string `json:"lines"`
	Data   bool     `json:"data,omitempty"` // it is a variable
}

// assembly is what a disassembler says of one function.
type assembly struct {
	symbol string
	lines  []model.CodeLine
}

// Disassemble lists the device code of a file, sorted by name and target, with variables last.
func Disassemble(ctx context.Context, path string, opts ListingOptions) ([]Listing, error) {
	var listings []Listing
	err := eachAssembly(ctx, path, opts, false, func(m *module, functions []assembly, wanted []*node) {
		byName := map[string]*node{}
		for _, n := range wanted {
			byName[n.name] = n
			if lines := dataLines(n); lines != nil {
				listings = append(listings, Listing{Symbol: n.name, Arch: m.arch, Lines: lines, Data: true})
			}
		}
		for _, f := range functions {
			lines := attributeLines(byName[f.symbol])
			for _, line := range f.lines {
				lines = append(lines, line.Text)
			}
			listings = append(listings, Listing{Symbol: f.symbol, Arch: m.arch, Lines: lines})
		}
	})
	for i := range listings {
		listings[i].Name = Demangle(listings[i].Symbol)
	}
	return mergeListings(listings), err
}

// eachAssembly disassembles each image that has something of opts.Only.
func eachAssembly(ctx context.Context, path string, opts ListingOptions, places bool, visit func(*module, []assembly, []*node)) error {
	return withFile(path, func(s span) error {
		return unpacker{}.eachModule(s, func(im image, m *module) error {
			wanted := m.reachedFrom(opts.Only)
			if im.fallback && !opts.Fallbacks || !slices.ContainsFunc(wanted, func(n *node) bool { return n.kind != helperNode }) {
				return ctx.Err()
			}
			job := disassembly{image: im, module: m, opts: opts, places: places}
			functions, err := job.run(ctx)
			if len(opts.Only) > 0 && im.format != spirvFormat && im.format != bitcodeFormat { // Their callees have no nodes by name.
				names := map[string]bool{}
				for _, n := range wanted {
					names[n.name] = true
				}
				functions = slices.DeleteFunc(functions, func(f assembly) bool { return !names[f.symbol] })
			}
			for _, f := range functions {
				nameLabels(f.lines)
			}
			visit(m, functions, wanted)
			return err
		})
	})
}

// reachedFrom gives the nodes that some symbols use, themselves included, or all nodes for no symbols.
func (m *module) reachedFrom(symbols []string) []*node {
	if len(symbols) == 0 {
		return m.nodes
	}
	names := map[string]bool{}
	for _, s := range symbols {
		names[Symbol(s)] = true
	}
	return reach(lists.Keep(m.nodes, func(n *node) bool { return names[n.name] })...)
}

// attributeLines show what can change while every instruction stays the same.
func attributeLines(n *node) (lines []string) {
	if n == nil || n.entry == nil || n.body == nil {
		return nil
	}
	f := n.entry
	lines = append(lines, fmt.Sprintf("// %d registers, %d bytes shared, %d bytes of stack", f.Registers, f.Shared, f.Stack))
	if f.MaxThreads > 0 {
		lines = append(lines, fmt.Sprintf("// at most %d threads per block", f.MaxThreads))
	}
	lines = append(lines, n.lines...)
	for _, used := range n.uses {
		if used.name == "constant2" { // The literals that did not fit in an instruction.
			for _, line := range dumpLines(used.body) {
				lines = append(lines, "// c[0x2] "+line)
			}
		}
	}
	return lines
}

func dataLines(n *node) []string {
	if n.kind != dataNode || n.name == "" {
		return nil
	}
	lines := append(dumpLines(n.body), n.lines...)
	for offset := range uint64(min(len(n.body), maxDump)) {
		if name, ok := n.operands[offset]; ok {
			lines = append(lines, fmt.Sprintf("%+#x: &%s", offset, name))
		}
	}
	return lines
}

// maxDump keeps a large table from swamping a listing. A hash stands for the rest.
const maxDump = 16 << 10

func dumpLines(data []byte) (lines []string) {
	if text, ok := strings.CutSuffix(string(lists.First(data, maxDump)), "\x00"); ok && len(text) > 3 && len(data) <= maxDump &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < '\t' || r == '\ufffd' }) {
		return []string{fmt.Sprintf("%q", text)}
	}
	for row := range slices.Chunk(lists.First(data, maxDump), 16) {
		lines = append(lines, fmt.Sprintf("% x", row))
	}
	if len(data) > maxDump {
		lines = append(lines, fmt.Sprintf("// %d more bytes, with hash %s", len(data)-maxDump, digest.Of(data[maxDump:]).Short()))
	}
	return lines
}

func compareListings(a, b Listing) int {
	if a.Data != b.Data {
		if a.Data {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arch, b.Arch), cmp.Compare(a.Symbol, b.Symbol))
}

// mergeListings sorts listings, and joins those of one name: strings, and functions that several sources define.
func mergeListings(listings []Listing) (merged []Listing) {
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Or(compareListings(a, b), slices.Compare(a.Lines, b.Lines)) })
	for i, l := range listings {
		if i == 0 || compareListings(listings[i-1], l) != 0 {
			merged = append(merged, l)
		} else if !slices.Equal(listings[i-1].Lines, l.Lines) {
			last := &merged[len(merged)-1]
			last.Lines = append(last.Lines, l.Lines...)
		}
	}
	return merged
}
