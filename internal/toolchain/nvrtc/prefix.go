package nvrtc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// heavyListing is the size of a listing from which headers are worth precompiling. NVRTC's own
// header makes 0.3 MB of it, and a megabyte takes about a quarter of a second to compile.
const heavyListing = 800 << 10

const stopLine = "#pragma nv_hdrstop\n"

// cut is a place after an #include, among the directives with which a source starts.
type cut struct {
	head string // the directives up to it, one to a line and without comments, so that sources can share it
	rest int    // the offset of the next token
}

func cutsOf(source []byte) (cuts []cut) {
	var head []byte
	var groups cpp.Conditionals
	lexer := cpp.NewLexer(source)
	for token := lexer.Next(); token.StartsDirective(); {
		head = append(head, '#')
		name := lexer.Next()
		if name.First || name.Kind != cpp.Identifier {
			break
		}
		head = append(head, name.Raw...)
		for token = lexer.Next(); token.Kind != cpp.EOF && !token.First; token = lexer.Next() {
			if token.Is("__LINE__") || token.Is("nv_hdrstop") || token.Kind == cpp.Other {
				return cuts
			}
			if token.SpaceBefore {
				head = append(head, ' ')
			}
			head = append(head, token.Text()...)
		}
		head = append(head, '\n')
		groups.Step(name.Text(), nil)
		switch name.Text() {
		case "include":
			if groups.Depth() == 0 && token.Kind != cpp.EOF {
				cuts = append(cuts, cut{string(head), token.Offset})
			}
		case "line":
			return cuts
		}
	}
	return cuts
}

// split returns source with the end of the precompiled part marked, and all else where it was.
func (c cut) split(source []byte) (text, resume []byte) {
	before := source[:c.rest]
	start := bytes.LastIndexAny(before, "\r\n") + 1
	line := 1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
	resume = fmt.Appendf(nil, "#line %d // after the precompiled header\n", line)
	return slices.Concat([]byte(c.head+stopLine), resume, bytes.Repeat([]byte(" "), c.rest-start), source[c.rest:]), resume
}

// prefix is a precompiled header. NVRTC does not notice edits to the files in one, so it has a record.
type prefix struct {
	head  string
	file  string
	pre   toolchain.Preprocessed // without the source that it was made for
	facts []record.Fact
}

// errLight means that a source's headers are not worth precompiling, or cannot be.
var errLight = errors.New("the source starts with no headers to precompile")

// chooseHead takes the fewest directives that hold most of the work. The headers after
// them are usually the ones being edited.
func chooseHead(ctx context.Context, w *worker, u unit, cuts []cut) (head string, listing []byte, err error) {
	if listing, err = w.preprocess(ctx, u, []byte(cuts[len(cuts)-1].head)); err != nil {
		return "", nil, err
	}
	if !isComplete(listing) || len(listing) < heavyListing || bytes.Contains(listing, []byte("__BASE_FILE__")) {
		return "", nil, errLight
	}
	// The source is returned to under whatever name the listing gave it at first.
	first, _, _ := bytes.Cut(listing, []byte("\n"))
	for _, c := range cuts {
		back := fmt.Appendf(nil, "\nL %d %s 2\n", bytes.Count([]byte(c.head), []byte("\n"))+1, bytes.TrimPrefix(first, []byte("L 1 ")))
		if end := bytes.Index(listing, back); end >= len(listing)/10*9 {
			return c.head, listing[:end+len(back)], nil
		}
	}
	return "", nil, errLight
}

// precompile makes the prefix of a unit in a worker.
func precompile(ctx context.Context, w *worker, u unit, cuts []cut, roots []string, disk *record.Disk) (*prefix, error) {
	since, before := time.Now(), disk.NewStatCache()
	head, listing, err := chooseHead(ctx, w, u, cuts)
	if err != nil {
		return nil, err
	}
	p := &prefix{head: head, file: filepath.Join(w.dir, "prefix.pch"), pre: *newPreprocessed(u)}
	// The head stands in for the source, whose other lines may change.
	job := *u.Job
	job.Source = filepath.Join(w.dir, "head.cu")
	if err := os.WriteFile(job.Source, []byte(head), 0o600); err != nil {
		return nil, err
	}
	observeIncludes(&p.pre, unit{&job, u.name, u.options}, roots, listing)
	made, err := w.call(ctx, u, []byte(head+stopLine), p.options("--create-pch")...)
	if err != nil {
		return nil, err
	}
	// Warnings from the headers would not be repeated by a later compile.
	if !made.OK || len(made.Log) > 0 || !filesys.Exists(p.file) || p.pre.Volatile != "" {
		return nil, fmt.Errorf("%w: %s%s", errLight, made.Log, p.pre.Volatile)
	}
	described := p.pre.Clone()
	described.Chain = append(described.Chain, filepath.Dir(u.Source))
	description := disk.NewStatCache().Describe(described, nil, record.PathMap{Root: w.dir})
	if description.Volatile != "" {
		return nil, fmt.Errorf("%w: %s", errLight, description.Volatile)
	}
	description.Inside = nil
	p.pre.Sources = slices.DeleteFunc(p.pre.Sources, func(path string) bool { return path == job.Source })
	if moved := description.ModifiedSince(since, before, record.Reread); p.pre.InputsChanged || moved != (record.Modification{}) {
		return nil, fmt.Errorf("%s changed while it was precompiled", moved.Path)
	}
	p.facts = description.Outside
	return p, nil
}

func (p *prefix) options(action string) []string {
	// Instantiating templates early could change which specializations they see.
	return []string{action + "=" + p.file, "--pch-messages=false", "--instantiate-templates-in-pch=false"}
}

// resume returns what the compiler has seen of a unit at the end of the prefix.
func (p *prefix) resume(u unit) *toolchain.Preprocessed {
	pre := p.pre.Clone()
	pre.Plan = u.Args
	return pre
}
