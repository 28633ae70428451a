package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/kdev-tools/kdev/internal/lang"
)

// section is a kind of table. Its first keys are the required ones.
type section struct {
	name     string
	keys     []string
	required int
}

var (
	topSection = section{"the top level", []string{
		"version", "arch", "import", "exclude", "focus", "flags", "trust", "max_background", "jobs", "timeout", "editor",
		"cache_size", "kernel", "generate", "bundle", "remote",
	}, 0}
	kernelSection = section{"[[kernel]]", []string{
		"src", "flags", "cmd", "compiler", "matrix", "deps", "publish", "loads", "covers", "function", "args", "python",
	}, 1}
	generateSection = section{"[[generate]]", []string{"cmd", "inputs", "outputs", "run"}, 3}
	bundleSection   = section{"[[bundle]]", []string{"name", "parts", "flags", "compiler", "publish"}, 2}
	partSection     = section{`a part, { src = "FILE" }`, []string{"src", "helpers", "subst"}, 1}
	remoteSection   = section{"[remote]", []string{"cache", "read_only", "exec", "jobs"}, 0}
)

// hint is the remedy for a key that the section does not have.
func (s section) hint(key string) string {
	if slices.Contains(topSection.keys, key) {
		return "move it to the top of the file, above the first table"
	}
	for _, other := range []section{kernelSection, remoteSection} {
		if s.name == topSection.name && slices.Contains(other.keys, key) {
			return "put it under " + other.name
		}
	}
	if near := Nearest(key, s.keys); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "the keys are " + strings.Join(s.keys, ", ")
}

func (d *decoder) top(root *node) {
	// The version goes first: a newer file has keys that are unknown here.
	if n := root.find("version"); n != nil && d.count(n, 1) > Version {
		d.fail(n, "this file has version %s, and this kdev reads up to version %d; upgrade kdev", n.text, Version)
	}
	c := d.config
	for _, n := range d.fields(root, topSection) {
		switch n.key {
		case "arch":
			c.Arch = d.each(d.items(n), d.arch)
		case "import":
			c.Import, c.ImportLine = d.plainGlobs(n), n.line
		case "exclude":
			c.Exclude = d.globs(n)
		case "focus":
			c.Focus, c.FocusLine = d.plainGlobs(n), n.line
		case "flags":
			c.Flags, c.FlagsLine = d.flags(n), n.line
		case "trust":
			c.TrustLine = n.line
		case "max_background":
			c.MaxBackground = d.count(n, 0)
		case "jobs":
			c.Jobs = d.count(n, 1)
		case "timeout":
			c.Timeout = d.duration(n)
		case "editor":
			c.Editor = d.text(n)
		case "cache_size":
			c.CacheSize = d.size(n)
		case "kernel":
			for _, entry := range d.tables(n, kernelSection) {
				c.Kernels = append(c.Kernels, d.kernel(entry))
			}
		case "generate":
			for _, entry := range d.tables(n, generateSection) {
				c.Generators = append(c.Generators, d.generator(entry))
			}
		case "bundle":
			for _, entry := range d.tables(n, bundleSection) {
				c.Bundles = append(c.Bundles, d.bundle(entry))
			}
		case "remote":
			c.Remote = d.remote(n)
		}
	}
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

func (d *decoder) bundle(entry *node) Bundle {
	b := Bundle{Line: entry.line}
	for _, n := range d.fields(entry, bundleSection) {
		switch n.key {
		case "name":
			b.Name = d.text(n)
			if i := slices.IndexFunc(d.config.Bundles, func(o Bundle) bool { return o.Name == b.Name }); i >= 0 {
				d.fail(n, "the bundle at line %d is also named %q; rename one", d.config.Bundles[i].Line, b.Name)
			}
		case "parts":
			for _, part := range d.tables(n, partSection) {
				b.Parts = append(b.Parts, d.part(part))
			}
		case "flags":
			b.Flags = d.arguments(n)
		case "compiler":
			b.Compiler = d.text(n)
		case "publish":
			b.Publish = d.text(n)
		}
	}
	return b
}

func (d *decoder) part(entry *node) Part {
	p := Part{Line: entry.line}
	for _, n := range d.fields(entry, partSection) {
		switch n.key {
		case "src":
			p.Src = d.text(n)
		case "helpers":
			p.Helpers = d.each(d.items(n), d.text)
		case "subst":
			d.expect(n, unstable.Table, `a table, such as { TYPE = "half" }`)
			p.Subst = map[string]string{}
			for _, pair := range n.children {
				if pair.key == "" {
					d.fail(pair, "subst has an empty name; name the text to replace")
				}
				p.Subst[pair.key] = d.scalar(pair)
			}
		}
	}
	return p
}

func (d *decoder) remote(table *node) Remote {
	var r Remote
	for _, n := range d.fields(table, remoteSection) {
		switch n.key {
		case "cache":
			r.Cache, r.CacheLine = d.address(n), n.line
		case "read_only":
			r.ReadOnly = d.boolean(n)
		case "exec":
			r.Exec, r.ExecLine = d.command(n), n.line
		case "jobs":
			r.Jobs = d.count(n, 1)
		}
	}
	return r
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
	if n.kind != unstable.Table {
		d.checkPlaceholders(Kernel{}, []*node{n})
		return Flags{"": d.arguments(n)}
	}
	flags, languages := Flags{}, section{name: "[flags]"}
	for _, language := range lang.All() {
		languages.keys = append(languages.keys, string(language))
	}
	for _, field := range d.fields(n, languages) {
		flags[lang.Language(field.key)] = d.arguments(field)
		d.checkPlaceholders(Kernel{}, []*node{field})
	}
	return flags
}
