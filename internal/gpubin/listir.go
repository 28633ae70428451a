package gpubin

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

var (
	irDefinition = lazyregexp.New(`^define .*?@("[^"]*"|[\w$.-]+)\(`)
	irBlockLabel = lazyregexp.New(`^([0-9]+):.*`)
	irAttachment = lazyregexp.New(`,? ![\w.]+ ![0-9]+| #[0-9]+`)
	irNode       = lazyregexp.New(`![0-9]+`)
	irField      = lazyregexp.New(`\b(line|scope|inlinedAt|file|filename|directory): ("[^"]*"|!?[0-9]+)`)
)

func (d *disassembly) listIR(ctx context.Context) ([]assembly, error) {
	out, err := d.runTool(ctx, MissingToolError{"llvm-dis", installLLVM}, "", d.path, "-o", "-")
	if err != nil && ctx.Err() == nil { // clang is often installed without the rest of its LLVM.
		var clangErr error
		out, clangErr = d.runTool(ctx, MissingToolError{Tool: "clang"}, "", "-cc1", "-triple", d.module.triple,
			"-emit-llvm", "-disable-llvm-passes", "-x", "ir", d.path, "-o", "-")
		if clangErr == nil {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	functions := parseIR(out)
	for i := range functions {
		nameValues(functions[i : i+1])
	}
	return functions, nil
}

func parseIR(out string) []assembly {
	metadata, numbered := readIRMetadata(out), readIRNumbered(out)
	functions, current := []assembly{{symbol: moduleSymbol}}, 0
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		if m := irDefinition.Get().FindStringSubmatch(line); m != nil {
			current, functions = len(functions), append(functions, assembly{symbol: Symbol(unquoted(m[1]))})
		}
		if line == "" || strings.ContainsAny(line[:1], ";!#") || strings.HasPrefix(line, "source_filename") ||
			strings.HasPrefix(line, "attributes #") ||
			strings.Contains(line, "@llvm.dbg.") {
			continue
		}
		_, location, _ := strings.Cut(line, ", !dbg ")
		location, _, _ = strings.Cut(location, ",")
		text := irBlockLabel.Get().ReplaceAllString(irAttachment.Get().ReplaceAllStringFunc(line, numbered.rename), "%$1 = label")
		functions[current].lines = append(functions[current].lines, model.CodeLine{Text: stableText(text), From: metadata.places(location)})
		if line == "}" {
			current = 0
		}
	}
	return functions
}

// irNumbered holds the text of each attribute group and of each metadata node that is not for debugging, by a name like "#1" or "!12".
type irNumbered map[string]string

func readIRNumbered(out string) irNumbered {
	numbered := irNumbered{}
	for line := range strings.Lines(out) {
		id, text, ok := strings.Cut(strings.TrimPrefix(line, "attributes "), " = ")
		if ok && strings.IndexAny(id, "!#") == 0 && !strings.Contains(text, "!DI") {
			numbered[id] = text
		}
	}
	return numbered
}

// rename replaces the number in an attachment by a hash of what it stands for, such as a work-group size.
func (n irNumbered) rename(attachment string) string {
	at := strings.LastIndexByte(attachment, ' ') + 1
	ids, texts := []string{attachment[at:]}, []string{}
	if n[ids[0]] == "" {
		return ""
	}
	for i := 0; i < len(ids); i++ {
		texts = append(texts, irNode.Get().ReplaceAllStringFunc(n[ids[i]], func(id string) string {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
			return strconv.Itoa(slices.Index(ids, id))
		}))
	}
	return attachment[:at+1] + "h" + digest.OfFields(texts...).Short()[:6]
}

// irMetadata holds the fields of each metadata node, by a name like "!12".
type irMetadata map[string]map[string]string

func readIRMetadata(out string) irMetadata {
	metadata := irMetadata{}
	for line := range strings.Lines(out) {
		if id, rest, ok := strings.Cut(line, " = "); ok && line[0] == '!' && strings.Contains(rest, "!DI") {
			metadata[id] = map[string]string{}
			for _, m := range irField.Get().FindAllStringSubmatch(rest, -1) {
				metadata[id][m[1]] = m[2]
			}
		}
	}
	return metadata
}

func (m irMetadata) places(location string) (places []model.SourcePlace) {
	for ; m[location] != nil && len(places) < len(m); location = m[location]["inlinedAt"] {
		file := m[m[m[location]["scope"]]["file"]]
		path := irString(file["filename"])
		if dir := irString(file["directory"]); dir != "" && !strings.HasPrefix(path, "/") {
			path = dir + "/" + path
		}
		line, _ := strconv.Atoi(m[location]["line"])
		places = append(places, placeOf(path, line))
	}
	return places
}

// irString decodes a quoted string, in which a backslash starts two hex digits.
func irString(quoted string) string { return unquoted(strings.ReplaceAll(quoted, `\`, `\x`)) }
