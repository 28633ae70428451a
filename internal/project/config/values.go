package config

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/lists"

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
		value *= math.Pow(base, float64(power+1))
		if ok && err == nil && value >= 1 && value < math.MaxInt64 {
			return int64(value)
		}
	}
	d.fail(n, `%s must be a size with its unit, such as "500MB" or "10GiB"`, n.key)
	return 0
}

func (d *decoder) arch(n *node) string {
	if n.kind == unstable.Integer {
		d.fail(n, `%s is not a GPU target; write it as "sm_%[1]s"`, n.text)
	}
	if err := CheckArch(d.text(n)); err != nil {
		d.fail(n, "%v", err)
	}
	return n.text
}

// archCharacters spell targets such as gfx942:sramecc+:xnack-. Drivers put a target in a shell line.
const archCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_:+-"

// CheckArch refuses what no compiler takes as a target. Whether one exists is the compiler's to say.
func CheckArch(arch string) error {
	for _, prefix := range []string{"sm_", "compute_", "gfx"} {
		rest, ok := strings.CutPrefix(arch, prefix)
		if ok && rest != "" && rest[0] >= '0' && rest[0] <= '9' && strings.Trim(rest, archCharacters) == "" {
			return nil
		}
	}
	return fmt.Errorf("%q is not a GPU target; name each one by itself, like sm_90, compute_80 or gfx90a", arch)
}

func (d *decoder) bundleName(n *node) string {
	name := d.text(n)
	if i := slices.IndexFunc(d.config.Bundles, func(other Bundle) bool { return other.Name == name }); i >= 0 {
		d.fail(n, "the bundle at line %d is also named %q; rename one", d.config.Bundles[i].Line, name)
	}
	return name
}

func (d *decoder) substitutions(table *node) map[string]string {
	d.expect(table, unstable.Table, `a table, such as { TYPE = "half" }`)
	values := map[string]string{}
	for _, pair := range table.children {
		if pair.key == "" {
			d.fail(pair, "subst has an empty name; name the text to replace")
		}
		values[pair.key] = d.scalar(pair)
	}
	return values
}

// address never repeats the text in a message, as it may hold a password.
func (d *decoder) address(n *node) string {
	switch u, err := url.Parse(d.text(n)); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		d.fail(n, `%s must be an address such as "https://cache.example/kdev"`, n.key)
	case u.User != nil:
		d.fail(n, "%s holds a user name or password; give credentials in the environment", n.key)
	}
	return n.text
}

// flags reads a list, which is for all languages, or a table of lists by language.
func (d *decoder) flags(n *node) Flags {
	flags := Flags{}
	readerFor := func(language lang.Language) func(*node) {
		return func(list *node) {
			flags[language] = d.arguments(list)
			d.checkPlaceholders(nil, list)
		}
	}
	if n.kind != unstable.Table {
		readerFor("")(n)
		return flags
	}
	d.read(n, section{"[flags]", 0, lists.Map(lang.All(), func(language lang.Language) key { return key{string(language), readerFor(language)} })})
	return flags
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
