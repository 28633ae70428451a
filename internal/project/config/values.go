package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2/unstable"
)

// decoder fills a Config from the tree, and keeps the first fault.
type decoder struct {
	config *Config
	err    *Error
}

func (d *decoder) fail(n *node, format string, args ...any) {
	if d.err == nil {
		d.err = d.config.Errorf(n.line, format, args...)
	}
}

func (d *decoder) expect(n *node, kind unstable.Kind, wanted string) bool {
	if n.kind != kind {
		d.fail(n, "%s must be %s, not %s", n.key, wanted, describe(n.kind))
	}
	return n.kind == kind
}

func describe(kind unstable.Kind) string {
	switch kind {
	case unstable.Table:
		return "a table"
	case unstable.Array:
		return "a list"
	case unstable.String:
		return "a string"
	case unstable.Bool:
		return "true or false"
	case unstable.Integer, unstable.Float:
		return "a number"
	default:
		return "a date or time"
	}
}

// word is a string that may be empty.
func (d *decoder) word(n *node) string {
	d.expect(n, unstable.String, "a string in quotes")
	if strings.ContainsRune(n.text, utf8.RuneError) {
		d.fail(n, "%s has bytes that are not UTF-8; save the file as UTF-8", n.key)
	} else if strings.ContainsRune(n.text, 0) {
		d.fail(n, "%s has a NUL character, which no path or argument can hold; remove it", n.key)
	}
	return n.text
}

func (d *decoder) text(n *node) string {
	if d.word(n) == "" {
		d.fail(n, "%s has an empty string; fill it in or remove it", n.key)
	}
	return n.text
}

// items is a list, where one string counts as a list of one.
func (d *decoder) items(n *node) []*node {
	if n.kind == unstable.String {
		return []*node{n}
	}
	d.expect(n, unstable.Array, "a list of strings")
	return n.children
}

func (d *decoder) each(items []*node, read func(*node) string) []string {
	list := make([]string, 0, len(items))
	for _, item := range items {
		list = append(list, read(item))
	}
	return list
}

func (d *decoder) arguments(n *node) []string {
	d.expect(n, unstable.Array, `a list with one string for each argument, such as ["a", "b"]`)
	return d.each(n.children, d.word)
}

func (d *decoder) command(n *node) []string {
	args := d.arguments(n)
	if len(args) == 0 || args[0] == "" {
		d.fail(n, "%s names no program; put one first in the list", n.key)
	}
	return args
}

func (d *decoder) globs(n *node) Globs {
	return d.each(d.items(n), func(item *node) string {
		if !doublestar.ValidatePattern(strings.TrimPrefix(d.text(item), "!")) {
			d.fail(item, `%q is not a valid glob; close each [ and {, or put \\ before it`, item.text)
		}
		return item.text
	})
}

// plainGlobs are globs that are used one by one, so none can take back another's matches.
func (d *decoder) plainGlobs(n *node) []string {
	for _, item := range d.items(n) {
		if strings.HasPrefix(item.text, "!") {
			d.fail(item, "%s cannot leave files out with %q; narrow the other globs", n.key, item.text)
		}
	}
	return d.globs(n)
}

func (d *decoder) boolean(n *node) bool {
	return d.expect(n, unstable.Bool, "true or false, without quotes") && n.text == "true"
}

func (d *decoder) count(n *node, least int64) int {
	value, err := strconv.ParseInt(n.text, 0, 32)
	if d.expect(n, unstable.Integer, "a whole number without quotes") && (err != nil || value < least) {
		d.fail(n, "%s must be from %d to %d, not %s", n.key, least, math.MaxInt32, n.text)
	}
	return int(value)
}

// scalar is a value that will be pasted into a command or a source.
func (d *decoder) scalar(n *node) string {
	switch n.kind {
	case unstable.Bool:
		return n.text
	case unstable.Integer:
		value, err := strconv.ParseInt(n.text, 0, 64)
		if err != nil {
			d.fail(n, "%s does not fit 64 bits; put it in quotes", n.text)
		}
		return strconv.FormatInt(value, 10)
	case unstable.Float:
		d.fail(n, "put %s in quotes, so that it reaches the compiler as written", n.text)
	default:
	}
	return d.word(n)
}

func (d *decoder) duration(n *node) time.Duration {
	value, err := time.ParseDuration(n.text)
	if err != nil || value <= 0 {
		d.fail(n, `%s must be a time with its unit, such as "90s" or "30m"`, n.key)
	}
	return value
}

// size reads "10GB" as decimal and "10GiB" as binary, as ccache does.
func (d *decoder) size(n *node) int64 {
	text := strings.TrimSuffix(strings.ToUpper(n.text), "B")
	base := 1000.0
	if rest, ok := strings.CutSuffix(text, "I"); ok {
		text, base = rest, 1024
	}
	for power, unit := range []string{"K", "M", "G", "T"} {
		digits, ok := strings.CutSuffix(text, unit)
		value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if value *= math.Pow(base, float64(power+1)); ok && err == nil && value >= 1 && value < math.MaxInt64 {
			return int64(value)
		}
	}
	d.fail(n, `%s must be a size with its unit, such as "500MB" or "10GiB"`, n.key)
	return 0
}

// fields returns the keys of a table, once it has checked that all are known and none is missing.
func (d *decoder) fields(n *node, s section) []*node {
	if !d.expect(n, unstable.Table, "a table, written "+s.name) {
		return nil
	}
	for _, field := range n.children {
		if !slices.Contains(s.keys, field.key) {
			d.fail(field, "unknown key %q in %s; %s", field.key, s.name, s.hint(field.key))
			return nil
		}
	}
	for _, key := range s.keys[:s.required] {
		if field := n.find(key); field == nil || field.kind == unstable.Array && len(field.children) == 0 {
			d.fail(n, "%s has no %s; add it", s.name, key)
		}
	}
	return n.children
}

func (d *decoder) tables(n *node, s section) []*node {
	if !d.expect(n, unstable.Array, "a list of tables, each written "+s.name) {
		return nil
	}
	return n.children
}

// Nearest returns the known word that word is probably a misspelling of, or "".
func Nearest(word string, known []string) string {
	best, limit := "", len(word)/3+2 // one slip in three letters, and a swapped pair counts as two
	for _, candidate := range known {
		if len(word) > 2*len(candidate)+limit {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < limit && distance < len(candidate) || distance == 0 {
			best, limit = candidate, distance
		}
	}
	return best
}
