package bundle

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// marker stands for the joined source's path while a log is mended. No compiler prints it.
const marker = "\x00"

// positions matches each way in which a log names a line of the joined source.
var positions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x00(?::(\d+)|\((\d+)\))` + // ops.cu:3 and ops.cu(3)
		`|\bline (\d+)( of \x00| of |)` + // nvcc's "line 3 of ops.cu", or "line 3" in the same file
		`|^( *\d+) \|`) // the gutter of an excerpt
})

// anyPosition matches a line that opens a message about some file.
var anyPosition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\S.*?(?::\d+:|\(\d+\):)`) })

// mend makes a log point at the original files, and name both parts of a clash.
func (j *joined) mend(log []byte) []byte {
	lines := strings.SplitAfter(strings.ReplaceAll(string(log), j.Path, marker), "\n")
	var out strings.Builder
	inside := false // the message in hand is about the joined source
	for i, text := range lines {
		if opening := anyPosition().FindString(text); opening != "" {
			inside = strings.Contains(opening, marker)
		}
		if clash := j.clash(lines[i:]); clash != "" {
			text = strings.TrimRight(text, " \r\n") + clash + "\n"
		}
		out.WriteString(strings.ReplaceAll(j.mendLine(text, inside), marker, j.Name))
	}
	return []byte(out.String())
}

func (j *joined) mendLine(text string, inside bool) string {
	return positions().ReplaceAllStringFunc(text, func(match string) string {
		m := positions().FindStringSubmatch(match)
		at := j.at(lineNumber(m))
		switch {
		case m[1] != "":
			return fmt.Sprintf("%s:%d", at.file, at.number)
		case m[2] != "":
			return fmt.Sprintf("%s(%d)", at.file, at.number)
		case m[3] != "" && (m[4] == " of "+marker || m[4] == "" && inside && !strings.HasPrefix(text, " ")):
			return fmt.Sprintf("line %d of %s", at.number, at.file)
		case m[5] != "" && inside:
			return fmt.Sprintf("%*d |", len(m[5]), at.number)
		}
		return match
	})
}

// lineNumber takes a match of positions.
func lineNumber(m []string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(m[1] + m[2] + m[3] + m[5]))
	return n
}

// at returns a line of the joined source. Compilers put the end of the input past the last.
func (j *joined) at(number int) line {
	if len(j.lines) == 0 {
		return line{file: j.Parts[0].Src, number: 1}
	}
	return j.lines[min(max(number, 1), len(j.lines))-1]
}
