package model

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// Plural words a count: "no kernel", "1 kernel", "2 kernels".
func Plural(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun
	case 1:
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Some names up to shown of a list, and counts the rest: "a, b and 4 more".
func Some(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Clip cuts a text to a number of characters, and marks the cut. It gives valid UTF-8.
func Clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// PlainLog is a log as text, without terminal colours.
func PlainLog(log []byte) string {
	if bytes.IndexByte(log, 0x1b) >= 0 {
		log = colours.Get().ReplaceAll(log, nil)
	}
	return strings.ToValidUTF8(string(log), "\uFFFD")
}

var colours = lazyregexp.New("\x1b\\[[0-9;]*[mK]")

// SourceText is a file as people save it, made plain: valid UTF-8 without a byte order mark,
// and with a line feed for each of what compilers and editors take for a line's end.
func SourceText(saved []byte) string {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(saved), "\ufeff"))
	return strings.ToValidUTF8(text, "\uFFFD")
}

// SplitLines returns the lines of a file's SourceText.
func SplitLines(saved []byte) []string {
	text := SourceText(saved)
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}
