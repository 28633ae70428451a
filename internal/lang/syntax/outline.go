package syntax

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Word is a token of code, with the site that it came from: its own, or after preprocessing the last before it.
type Word struct {
	Text string
	Site Site
}

// Outline is the declarations of some code, and where they are written.
type Outline struct {
	Words []Word
	All   []*Declaration          // a class comes after its members
	At    map[Site][]*Declaration // those with a word from a site
}

// NewOutline reads preprocessed code.
func NewOutline(words []Word) *Outline { return newOutline(words, nil) }

func newOutline(words []Word, macros map[string]Space) *Outline {
	o := &Outline{Words: words, At: map[Site][]*Declaration{}}
	o.All = declarationsIn(lists.Map(words, func(w Word) string { return w.Text }), macros)
	holders := make([]*Declaration, len(words))
	for _, d := range slices.Backward(o.All) {
		for i := d.First; i < d.End; i++ {
			holders[i] = d
		}
		d.Site = words[d.First].Site
		if body := words[d.Body.First:d.Body.End]; len(body) > 1 && body[1].Site != body[0].Site {
			d.BodySite = body[1].Site
		}
	}
	for i, w := range words {
		d := holders[i]
		if d == nil {
			continue
		}
		o.At[w.Site] = lists.AppendNew(o.At[w.Site], d)
		if cpp.IsName(w.Text) {
			d.Uses = append(d.Uses, w.Text)
		}
		isDevice := w.Text == "__device__" || w.Text == "device" && i > 0 && words[i-1].Text == "("
		if isDevice && (i > d.Body.First && !d.Body.IsEmpty() || !d.IsFunction && !d.OnDevice) {
			d.Lambdas = append(d.Lambdas, throughBody(words[i:d.End])...)
		}
	}
	return o
}

// throughBody cuts words after the first pair of braces.
func throughBody(words []Word) []Word {
	depth := 0
	for i, w := range words {
		switch w.Text {
		case "{":
			depth++
		case "}":
			if depth--; depth <= 0 {
				return words[:i+1]
			}
		}
	}
	return words
}

// Outline returns the declarations of a file as it is written, in every branch of an #if. Each token is a site of
// its own. Each macro is a declaration too, with no words.
func (t *File) Outline() *Outline {
	t.outlined.Do(func() {
		alternatives := t.unbalancedAlternatives()
		var words []Word
		for _, u := range t.Units {
			for i := u.First; i < u.End && u.Directive == "" && !alternatives[u.Branch]; i++ {
				words = append(words, Word{t.Tokens[i].Text(), t.At(i)})
			}
		}
		o := newOutline(words, t.qualifierMacros())
		for _, u := range t.Units {
			if name := t.Macro(&u); name != "" {
				macro := &Declaration{Site: t.At(u.First), Names: []string{name}, Uses: t.Identifiers(u.First+3, u.End)}
				o.All, o.At[macro.Site] = append(o.All, macro), []*Declaration{macro}
			}
		}
		t.outline = o
	})
	return t.outline
}

// TokensOf converts a span of the words of the file's outline, which must not be empty. Directives among them are in the result.
func (t *File) TokensOf(words Span) Span {
	all := t.Outline().Words
	return Span{all[words.First].Site.Token, all[words.End-1].Site.Token + 1}
}

// Balanced reports whether the braces of a file pair up with all of its branches in place. If not, its outline may be wrong.
func (t *File) Balanced() bool {
	return t.depthOf(t.Units) == 0 && len(t.unbalancedAlternatives()) == 0
}

// depthOf counts the braces that some units leave open.
func (t *File) depthOf(units []Unit) (depth int) {
	for _, u := range units {
		for i := u.First; i < u.End && u.Directive == ""; i++ {
			if t.Tokens[i].Is("{") {
				depth++
			} else if t.Tokens[i].Is("}") {
				depth--
			}
		}
	}
	return depth
}

// unbalancedAlternatives finds each #else or #elif that opens or closes a brace as its #if does, such as a second head
// for one body, with the branches inside it. The outline follows only the first.
func (t *File) unbalancedAlternatives() map[*Branch]bool {
	found := map[*Branch]bool{}
	isUnbalanced := func(b *Branch) bool { return t.depthOf(t.Units[b.Head:b.Last]) != 0 }
	for _, u := range t.Units {
		if b := u.Opens; b != nil && (found[b.Parent] || b.Previous != nil && isUnbalanced(b) && slices.ContainsFunc(b.Previous.Group(), isUnbalanced)) {
			found[b] = true
		}
	}
	return found
}

// qualifierMacros finds those of a file that stand for __device__ or the like, as in: #define KERNEL extern "C" __global__.
// One that has another definition without it, as for the host's compiler, is for the host too.
func (t *File) qualifierMacros() map[string]Space {
	macros, plain := map[string]Space{}, map[string]bool{}
	for _, u := range t.Units {
		name := t.Macro(&u)
		if u.Directive != "define" || name == "" {
			continue
		}
		var own Space
		words := lists.Map(t.Tokens[u.First+3:u.End], cpp.Token.Text)
		hasParameters := t.At(u.First).Is(3, "(") && !t.Tokens[u.First+3].SpaceBefore
		if hasParameters || slices.Contains(words, "{") || slices.Contains(words, ";") { // It makes more than qualifiers.
			words = nil
		}
		for _, word := range words {
			if isQualifier(word) {
				own.add(word)
			}
			own = own.with(macros[word]).with(Space{IsEntry: word == "__kernel"})
		}
		if plain[name] = plain[name] || own == (Space{}); own != (Space{}) || macros[name] != (Space{}) {
			macros[name] = own.with(macros[name]).with(Space{OnHost: plain[name]})
		}
	}
	return macros
}

// Definitions returns where a file defines each function, from the line of its name to the end of its body. It misses those that a macro makes.
func (t *File) Definitions() map[string][]model.LineRange {
	found, o := map[string][]model.LineRange{}, t.Outline()
	for _, d := range o.All {
		if !d.Body.IsEmpty() {
			found[d.Names[0]] = append(found[d.Names[0]], model.LineRange{Line: o.Words[d.NameAt].Site.Line(), EndLine: o.Words[d.Body.End-1].Site.Line()})
		}
	}
	return found
}
