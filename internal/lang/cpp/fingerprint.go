package cpp

import (
	"bytes"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Fingerprint hashes a file's tokens with their positions. Two texts with one fingerprint
// differ only in comments and trailing space that no compiler can tell apart.
func Fingerprint(src []byte) digest.Sum {
	// Trigraphs are on in some modes and off in others, and ??/ can extend a comment.
	if bytes.Contains(src, []byte("??/")) || bytes.Contains(src, []byte("??'")) || bytes.Contains(src, []byte("??=")) {
		return digest.OfFields("trigraphs", string(src))
	}
	var hash digest.Stream
	lexer := NewLexer(src)
	// Clang counts a byte-order mark among the columns, and shader compilers refuse it and form feeds.
	hash.Int(lexer.pos<<1 | flag(bytes.IndexByte(src, '\f') >= 0))
	var previous Token
	inAngles, inMessage := false, false
	for end := 0; ; {
		token := lexer.NextOrComment()
		// A space between a backslash and the line's end draws a warning.
		if gap := src[end:token.Offset]; bytes.Contains(gap, []byte("\\ ")) || bytes.Contains(gap, []byte("\\\t")) {
			hash.Bytes(gap)
		}
		end = token.Offset + len(token.Raw)
		switch {
		case token.Kind == EOF:
			if bytes.HasSuffix(src, []byte("\n")) && !bytes.HasSuffix(bytes.TrimRight(src, "\r\n"), []byte("\\")) {
				hash.Int(-1)
			}
			return hash.Sum()
		case token.Kind == Comment && (!inAngles || token.SpaceBefore) && (!inMessage || token.First) && harmless(token.Raw):
			continue
		}
		// In <a//b.h> the slashes start no comment.
		inAngles = token.Is("<") || inAngles && !token.First && !token.Is(">")
		// Clang repeats a comment in the text of a #warning.
		inMessage = previous.StartsDirective() && token.Is("warning") || inMessage && !token.First
		previous = token
		hash.Bytes(token.Raw)
		hash.Int(token.Line)
		hash.Int(token.Col<<2 | flag(token.First)<<1 | flag(token.SpaceBefore))
	}
}

// harmless reports whether a comment draws no warning or error.
func harmless(comment []byte) bool {
	if comment[1] == '*' && (len(comment) < 4 || !bytes.HasSuffix(comment, []byte("*/")) || bytes.Contains(comment[2:], []byte("/*"))) {
		return false
	}
	for i, c := range comment {
		switch rest := comment[i:]; {
		case c == 0, c == '\\' && skipSplices(comment, i) > i, c == '\\' && len(bytes.TrimSpace(rest)) == 1:
			return false
		case c == 0xe2 && len(rest) > 2 && (rest[1] == 0x80 && 0xaa <= rest[2] && rest[2] <= 0xae || rest[1] == 0x81 && 0xa6 <= rest[2] && rest[2] <= 0xa9):
			return false // a control character for bidirectional text
		}
	}
	return true
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
