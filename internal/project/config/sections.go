package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// section is a kind of table. To add a key, add it to its section here, and to docs/reference/configuration.md.
type section struct {
	name     string
	required int // how many of the first keys must be given
	keys     []key
}

// key is a name, and what puts its value into the Config.
type key struct {
	name string
	read func(value *node)
}

func (s section) names() []string { return lists.Map(s.keys, func(k key) string { return k.name }) }

// read checks that a table's keys are all known and none is missing, and then reads them in the file's order.
func (d *decoder) read(table *node, s section) {
	if !d.expect(table, unstable.Table, "a table, written "+s.name) {
		return
	}
	names := s.names()
	for _, field := range table.children {
		if !slices.Contains(names, field.key) {
			d.fail(field, "unknown key %q in %s; %s", field.key, s.name, d.hint(s, field.key))
			return
		}
	}
	for _, name := range names[:s.required] {
		if field := table.find(name); field == nil || field.kind == unstable.Array && len(field.children) == 0 {
			d.fail(table, "%s has no %s; add it", s.name, name)
		}
	}
	for _, field := range table.children {
		s.keys[slices.Index(names, field.key)].read(field)
	}
}

// hint is the remedy for a key that a section does not have.
func (d *decoder) hint(s section, key string) string {
	top := d.topSection()
	if slices.Contains(top.names(), key) {
		return "move it to the top of the file, above the first table"
	}
	for _, other := range []section{d.kernelSection(&Kernel{}), d.remoteSection()} {
		if s.name == top.name && slices.Contains(other.names(), key) {
			return "put it under " + other.name
		}
	}
	if near := Nearest(key, s.names()); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "the keys are " + strings.Join(s.names(), ", ")
}

// appendTables reads a list of tables. Each is in entries before the next is read, which may clash with it.
func appendTables[T Kernel | Generator | Bundle | Part](d *decoder, entries *[]T, list *node, written string, read func(*node) T) {
	if d.expect(list, unstable.Array, "a list of tables, each written "+written) {
		for _, table := range list.children {
			*entries = append(*entries, read(table))
		}
	}
}

// How each kind of table in a list is written.
const (
	kernelTable   = "[[kernel]]"
	generateTable = "[[generate]]"
	bundleTable   = "[[bundle]]"
	partTable     = `a part, { src = "FILE" }`
)

func (d *decoder) top(root *node) {
	// The version goes first: a newer file has keys that are unknown here.
	if n := root.find("version"); n != nil && d.count(n, 1) > Version {
		d.fail(n, "this file has version %s, and this kdev reads up to version %d; upgrade kdev", n.text, Version)
	}
	d.read(root, d.topSection())
}

func (d *decoder) topSection() section {
	c := d.config
	return section{"the top level", 0, []key{
		{"version", func(*node) {}},
		{"arch", func(n *node) { c.Arch = d.each(d.items(n), d.arch) }},
		{"import", func(n *node) { c.Import, c.ImportLine = d.plainGlobs(n), n.line }},
		{"exclude", func(n *node) { c.Exclude = d.globs(n) }},
		{"focus", func(n *node) { c.Focus, c.FocusLine = d.plainGlobs(n), n.line }},
		{"flags", func(n *node) { c.Flags, c.FlagsLine = d.flags(n), n.line }},
		{"trust", func(n *node) { c.TrustLine = n.line }},
		{"max_background", func(n *node) { c.MaxBackground = d.count(n, 0) }},
		{"jobs", func(n *node) { c.Jobs = d.count(n, 1) }},
		{"timeout", func(n *node) { c.Timeout = d.duration(n) }},
		{"editor", func(n *node) { c.Editor = d.text(n) }},
		{"cache_size", func(n *node) { c.CacheSize = d.size(n) }},
		{"kernel", func(n *node) { appendTables(d, &c.Kernels, n, kernelTable, d.kernel) }},
		{"generate", func(n *node) { appendTables(d, &c.Generators, n, generateTable, d.generator) }},
		{"bundle", func(n *node) { appendTables(d, &c.Bundles, n, bundleTable, d.bundle) }},
		{"remote", func(n *node) { d.read(n, d.remoteSection()) }},
	}}
}

func (d *decoder) kernelSection(k *Kernel) section {
	return section{kernelTable, 1, []key{
		{"src", func(n *node) { k.Src, k.SrcLine = d.sources(n), n.line }},
		{"flags", func(n *node) { k.Flags = d.arguments(n) }},
		{"cmd", func(n *node) { k.Cmd = d.command(n) }},
		{"compiler", func(n *node) { k.Compiler, k.CompilerLine = d.text(n), n.line }},
		{"matrix", func(n *node) { k.Matrix = d.matrix(n) }},
		{"deps", func(n *node) { k.Deps = d.plainGlobs(n) }},
		{"publish", func(n *node) { k.Publish, k.PublishLine = d.text(n), n.line }},
		{"loads", func(n *node) { k.Loads = d.plainGlobs(n) }},
		{"covers", func(n *node) { k.Covers = d.plainGlobs(n) }},
		{"function", func(n *node) { k.Function = d.text(n) }},
		{"args", func(n *node) { k.Args = d.functionArgs(n) }},
		{"python", func(n *node) { k.Python = d.text(n) }},
	}}
}

func (d *decoder) remoteSection() section {
	r := &d.config.Remote
	return section{"[remote]", 0, []key{
		{"cache", func(n *node) { r.Cache, r.CacheLine = d.address(n), n.line }},
		{"read_only", func(n *node) { r.ReadOnly = d.boolean(n) }},
		{"exec", func(n *node) { r.Exec, r.ExecLine = d.command(n), n.line }},
		{"jobs", func(n *node) { r.Jobs = d.count(n, 1) }},
	}}
}

func (d *decoder) generator(entry *node) Generator {
	g := Generator{Line: entry.line}
	d.read(entry, section{generateTable, 3, []key{
		{"cmd", func(n *node) { g.Cmd = d.command(n) }},
		{"inputs", func(n *node) { g.Inputs = d.globs(n) }},
		{"outputs", func(n *node) { g.Outputs = d.outputs(n) }},
		{"run", func(n *node) { g.Run = d.boolean(n) }},
	}})
	return g
}

func (d *decoder) bundle(entry *node) Bundle {
	b := Bundle{Line: entry.line}
	d.read(entry, section{bundleTable, 2, []key{
		{"name", func(n *node) { b.Name = d.bundleName(n) }},
		{"parts", func(n *node) { appendTables(d, &b.Parts, n, partTable, d.part) }},
		{"flags", func(n *node) { b.Flags = d.arguments(n) }},
		{"compiler", func(n *node) { b.Compiler = d.text(n) }},
		{"publish", func(n *node) { b.Publish = d.text(n) }},
	}})
	return b
}

func (d *decoder) part(entry *node) Part {
	p := Part{Line: entry.line}
	d.read(entry, section{partTable, 1, []key{
		{"src", func(n *node) { p.Src = d.text(n) }},
		{"helpers", func(n *node) { p.Helpers = d.each(d.items(n), d.text) }},
		{"subst", func(n *node) { p.Subst = d.substitutions(n) }},
	}})
	return p
}
