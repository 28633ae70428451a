package compdb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// splitCommand returns the words that a shell would give the first program of a line, and the folder
// that a cd before it names. What follows that program is left out: older CMakes make the depfile there.
// It expands nothing. If only the build's own shell could know a word, the error says so, and the
// words are good only for telling what the line compiles.
func splitCommand(line string) (words []string, dir string, err error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) == 0 { // No shell ran it: a tool joined the arguments without quoting, as in -DF(x)=x.
		return toolchain.SplitOptions(line), "", nil
	}
	for _, statement := range slices.Concat(sequence(file.Stmts[0]), file.Stmts[1:]) {
		if words, err = callWords(line, statement); err != nil {
			return toolchain.SplitOptions(line), "", err
		}
		if len(words) != 2 || words[0] != "cd" || dir != "" {
			break
		}
		dir = words[1]
	}
	return words, dir, nil
}

// sequence returns the statements that &&, || and | join, in order.
func sequence(statement *syntax.Stmt) []*syntax.Stmt {
	if pair, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return append(sequence(pair.X), sequence(pair.Y)...)
	}
	return []*syntax.Stmt{statement}
}

// callWords gives each assignment in front of a program as one word, NAME=VALUE.
func callWords(line string, statement *syntax.Stmt) (words []string, err error) {
	call, simple := statement.Cmd.(*syntax.CallExpr)
	readsInput := func(r *syntax.Redirect) bool { return strings.HasPrefix(r.Op.String(), "<") }
	if !simple || slices.ContainsFunc(statement.Redirs, readsInput) {
		return nil, errors.New(`it is more than a program and its arguments; quote them, or list them as "arguments"`)
	}
	add := func(prefix string, word *syntax.Word) {
		text, known := "", true
		if word != nil {
			text, known = unquote(word.Parts, false)
		}
		words = append(words, prefix+text)
		if !known && err == nil {
			err = fmt.Errorf("only the build's shell knows the value of %s; run the build under kdev run", line[word.Pos().Offset():word.End().Offset()])
		}
	}
	for _, assignment := range call.Assigns {
		add(assignment.Name.Value+"=", assignment.Value)
	}
	for _, word := range call.Args {
		add("", word)
	}
	return words, err
}

// unquote removes quotes and backslashes. It is false for a word with an expansion. The library's own
// expansion would also split braces, as in -DINIT={1,2}, which sh leaves alone.
func unquote(parts []syntax.WordPart, inDoubleQuotes bool) (string, bool) {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				if part.Value[i] == '\\' && i+1 < len(part.Value) && (!inDoubleQuotes || strings.IndexByte("$`\"\\", part.Value[i+1]) >= 0) {
					i++
				}
				text.WriteByte(part.Value[i])
			}
		case *syntax.SglQuoted:
			if part.Dollar { // Shells differ on $'...'.
				return "", false
			}
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner, known := unquote(part.Parts, true)
			if !known || part.Dollar {
				return "", false
			}
			text.WriteString(inner)
		default:
			return "", false
		}
	}
	return text.String(), true
}
