package cpp

import (
	"strconv"
	"strings"
)

// Marker is a line of preprocessed text that says where the next line came from, such as: # 12 "k.cu" 2 3.
type Marker struct {
	Line   int
	Quoted string // the file's name, with its quotes and escapes; "" if the marker gives only a line
	Flags  string // what follows the name
}

// ParseMarker reads one line, which may end in its line break.
func ParseMarker(line string) (m Marker, ok bool) {
	rest, ok := strings.CutPrefix(line, "# ")
	if !ok || rest == "" || rest[0] < '0' || rest[0] > '9' {
		return m, false
	}
	number, rest, _ := strings.Cut(strings.TrimRight(rest, " \r\n"), " ")
	m.Line, _ = strconv.Atoi(number)
	if open, end := strings.IndexByte(rest, '"'), strings.LastIndexByte(rest, '"'); open < end {
		m.Quoted, m.Flags = rest[open:end+1], rest[end+1:]
	}
	return m, true
}

// Enters reports whether the file is opened here, for an include. A marker that neither enters nor leaves
// only renames or renumbers, as #line does.
func (m Marker) Enters() bool { return strings.HasPrefix(m.Flags, " 1") }

// Leaves reports whether an included file has ended. The marker names its includer.
func (m Marker) Leaves() bool { return strings.HasPrefix(m.Flags, " 2") }

// System reports whether the file is a system header.
func (m Marker) System() bool { return strings.Contains(m.Flags, "3") }

// File is the file's name, as the preprocessor opened it.
func (m Marker) File() string { return UnquoteName(m.Quoted) }

// UnquoteName undoes the quotes and C escapes of Marker.Quoted. Unlike strconv.Unquote, it keeps a name in any encoding.
func UnquoteName(quoted string) string {
	rest := strings.TrimSuffix(strings.TrimPrefix(quoted, `"`), `"`)
	if !strings.Contains(rest, `\`) {
		return rest
	}
	var plain []byte
	for rest != "" {
		if rest[0] == '\\' {
			if c, _, tail, err := strconv.UnquoteChar(rest, '"'); err == nil {
				plain, rest = append(plain, byte(c)), tail
				continue
			}
		}
		plain, rest = append(plain, rest[0]), rest[1:]
	}
	return string(plain)
}
