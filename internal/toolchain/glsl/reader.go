package glsl

import (
	"errors"
	"os"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// errUnclear means that the compiler may take the sources in another way than the reader would.
var errUnclear = errors.New("the shader's directives are unclear")

// A header that includes itself under a guard of unknown state would be read forever.
const (
	maxDepth    = 64
	maxIncludes = 10_000
)

// reader walks a shader as the preprocessor would, without expanding macros.
type reader struct {
	*options
	pre      *toolchain.Preprocessed
	macros   macros
	branches cpp.Conditionals
	stack    []string // the open files, as the compiler spells them
	entered  []string

	tokens, layout digest.Stream
	usesLayout     bool // __LINE__ or a # operator turns positions into values
	usesNames      bool // __FILE__
}

// file reads the source or a header, with all that it includes. name is as the compiler spells it.
func (r *reader) file(name string) error {
	text, err := os.ReadFile(r.cmd.Abs(name))
	if err != nil || len(r.stack) == maxDepth || len(r.entered) == maxIncludes {
		return errUnclear
	}
	r.pre.Sources = append(r.pre.Sources, r.cmd.Abs(name))
	r.stack, r.entered = append(r.stack, name), append(r.entered, name)
	if err := r.hashForm(text); err != nil {
		return err
	}
	open := r.branches.Depth()
	var line []cpp.Token
	for lexer := cpp.NewLexer(text); ; {
		token := lexer.NextOrComment()
		switch {
		case isAmbiguous(token, line):
			return errUnclear
		case token.Kind == cpp.Comment:
			continue
		case len(line) > 0 && (token.First || token.Kind == cpp.EOF):
			if err := r.line(line, open); err != nil {
				return err
			}
			line = line[:0]
		}
		if token.Kind == cpp.EOF {
			break
		}
		line = append(line, token)
	}
	r.stack = r.stack[:len(r.stack)-1]
	r.tokens.Int(fileEnds)
	if r.branches.Depth() != open {
		return errUnclear
	}
	return nil
}

// line handles one logical line. open is the number of branches that belong to the includers.
func (r *reader) line(line []cpp.Token, open int) error {
	directive := ""
	if line[0].Is("#") && len(line) > 1 {
		directive = line[1].Text()
	}
	switch directive {
	case "if", "ifdef", "ifndef", "elif", "else", "endif": // GLSL has no #elifdef.
		if cpp.RoleOf(directive) != cpp.OpensGroup && r.branches.Depth() == open {
			return errUnclear
		}
		r.branches.Step(directive, func() cpp.Truth { return r.holds(directive, line[2:]) })
	case "version": // It is looked for even in inactive text, and must be on the first line for ES.
		r.tokens.Int(number(line[0].Line == 1) | number(line[0].Col == 1)<<1)
	default:
		if r.branches.Active() == cpp.No {
			r.hashInactive(line)
			return nil
		}
	}
	r.hash(line)
	if len(line) < 3 {
		return nil
	}
	switch directive {
	case "define":
		defined := macro{defined: cpp.Yes}
		if len(line) == 4 {
			defined.body = line[3].Text()
		}
		r.macros.set(line[2].Text(), defined, r.branches.Active())
	case "undef":
		r.macros.set(line[2].Text(), macro{}, r.branches.Active())
	case "include":
		return r.include(line[2:])
	}
	return nil
}

// holds evaluates the condition of a directive.
func (r *reader) holds(directive string, operand []cpp.Token) cpp.Truth {
	switch {
	case directive == "if" || directive == "elif":
		return r.macros.evaluate(operand)
	case len(operand) != 1:
		return cpp.Maybe
	case directive == "ifdef":
		return r.macros.lookup(operand[0].Text()).defined
	}
	return r.macros.lookup(operand[0].Text()).defined.Not()
}
