package model

import (
	"fmt"
	"strconv"
	"strings"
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
