package opencl

import (
	"os"
	"slices"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// coverAllBranches makes pre cover what the driver may see. A driver has macros of its own and reports
// no files, so every branch counts, and every file that any branch includes.
func coverAllBranches(pre *toolchain.Preprocessed, job *toolchain.Job) {
	graph := depgraph.New()
	graph.Set(map[string]depgraph.Unit{job.Source: depgraph.UnitOf(job)})
	read, absent := graph.Files(job.Source)
	var hash digest.Stream
	hash.Text(pre.Tokens.String())
	for _, path := range read {
		text, _ := os.ReadFile(path) // The record notices a file that cannot be read.
		hashTokens(&hash, text)
	}
	pre.Tokens = hash.Sum()
	pre.Sources, pre.Absent = append(pre.Sources, read...), append(pre.Absent, absent...)
	if len(graph.Problems()) > 0 || slices.ContainsFunc(graph.Unresolved(job.Source), func(m depgraph.Missing) bool { return m.Computed }) {
		pre.Volatile = "kdev cannot tell which files the OpenCL driver includes"
	}
}

// hashTokens adds a file's tokens, and as much of its layout as directives depend on.
func hashTokens(hash *digest.Stream, text []byte) {
	const lineBreak, space, fileEnds = -1, -2, -3 // marks between the tokens
	lexer, inDirective := cpp.NewLexer(text), false
	for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
		if token.First && (inDirective || token.StartsDirective()) {
			inDirective = token.StartsDirective()
			hash.Int(lineBreak)
		} else if inDirective && token.SpaceBefore {
			hash.Int(space)
		}
		hash.Bytes(token.Raw)
	}
	hash.Int(fileEnds)
}
