package filesys

import (
	"strings"
)

const globSyntax = `\*?[]{}`

// IsGlob reports whether text can match anything other than itself.
func IsGlob(text string) bool { return strings.ContainsAny(text, globSyntax) }

// QuoteGlob returns the glob that matches exactly name.
func QuoteGlob(name string) string {
	if !IsGlob(name) {
		return name
	}
	var out strings.Builder
	for i := range len(name) {
		if strings.IndexByte(globSyntax, name[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(name[i])
	}
	return out.String()
}
