package config

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Reads reports whether a file, named from the root, is among the generator's inputs.
// A wildcard that also covers the generator's own outputs does not mean them.
func (g *Generator) Reads(name string) bool { return g.Inputs.Match(name) && !g.Writes(name) }

// Writes reports whether a file, named from the root, is among the generator's outputs.
func (g *Generator) Writes(name string) bool { return g.Outputs.Match(name) }

// Feeds reports whether the globs alone show that other reads what g writes. Each glob serves
// as an example of the names that it matches.
func (g *Generator) Feeds(other *Generator) bool {
	if g == other {
		return slices.ContainsFunc(g.Inputs.Positive(), func(name string) bool {
			return g.Inputs.Match(name) && g.Writes(name) && (!filesys.IsGlob(name) || slices.Contains(g.Outputs.Positive(), name))
		})
	}
	return slices.ContainsFunc(append(g.Outputs.Positive(), other.Inputs.Positive()...), func(name string) bool {
		return g.Writes(name) && other.Reads(name)
	})
}

// OrderGenerators puts each generator after those that feed it. A cycle is an *Error.
func (c *Config) OrderGenerators(feeds func(from, to *Generator) bool) ([]*Generator, error) {
	var order, open []*Generator
	var visit func(g *Generator) error
	visit = func(g *Generator) error {
		if i := slices.Index(open, g); i >= 0 {
			return c.cycle(open[i:])
		}
		if slices.Contains(order, g) {
			return nil
		}
		open = append(open, g)
		for i := range c.Generators {
			if from := &c.Generators[i]; feeds(from, g) {
				if err := visit(from); err != nil {
					return err
				}
			}
		}
		open, order = open[:len(open)-1], append(order, g)
		return nil
	}
	for i := range c.Generators {
		if err := visit(&c.Generators[i]); err != nil {
			return nil, err
		}
	}
	return order, nil
}

func (c *Config) cycle(members []*Generator) error {
	const remedy = `take a file out of inputs or outputs, as with "!FILE"`
	if len(members) == 1 {
		return c.Errorf(members[0].Line, "this generator reads its own output, which is a cycle; %s", remedy)
	}
	var lines []string
	for _, g := range members {
		lines = append(lines, strconv.Itoa(g.Line))
	}
	last := len(lines) - 1
	all := fmt.Sprintf("%s and %s", strings.Join(lines[:last], ", "), lines[last])
	return c.Errorf(members[0].Line, "the generators at lines %s form a cycle, as each reads what another writes; %s", all, remedy)
}

func (d *decoder) outputs(n *node) Globs {
	outputs := d.globs(n)
	if len(outputs.Positive()) == 0 {
		d.fail(n, "outputs names no file; add a path or glob")
	}
	for _, glob := range outputs.Positive() {
		if path.IsAbs(glob) || strings.HasPrefix(glob, "~/") {
			d.fail(n, "a generator runs on a copy of the project, so it cannot write to %s; give the path from the folder of this file", glob)
		}
		for _, other := range d.config.Generators {
			if !filesys.IsGlob(glob) && path.Ext(glob) != "" && slices.Contains(other.Outputs.Positive(), glob) {
				d.fail(n, "the generator at line %d also writes %s; join their commands, or give each its own file", other.Line, glob)
			}
		}
	}
	return outputs
}
