package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Matrix lists the axes along which a kernel varies, in the file's order.
type Matrix []Axis

// Axis is one name of a matrix and its values.
type Axis struct {
	Name   string
	Line   int
	Values []string
}

// Variants returns every combination. An empty matrix has one variant, which is nil.
func (m Matrix) Variants() []map[string]string {
	count := 1
	for _, axis := range m {
		count *= len(axis.Values)
	}
	variants := make([]map[string]string, count)
	for i := 0; i < count && len(m) > 0; i++ {
		variants[i] = make(map[string]string, len(m))
		rest := i
		for _, axis := range slices.Backward(m) {
			variants[i][axis.Name] = axis.Values[rest%len(axis.Values)]
			rest /= len(axis.Values)
		}
	}
	return variants
}

func (d *decoder) kernel(entry *node) Kernel {
	k := Kernel{Line: entry.line}
	d.read(entry, d.kernelSection(&k))
	if d.err == nil {
		d.checkPlaceholders(k.Matrix, entry.children...)
		d.checkKernel(k, entry)
		d.checkFunction(k, entry)
	}
	return k
}

func (d *decoder) sources(n *node) Globs {
	globs := d.globs(n)
	if len(globs.Positive()) == 0 {
		d.fail(n, "src only leaves files out; add a glob without the !")
	}
	return globs
}

func (d *decoder) functionArgs(table *node) []string {
	if !d.expect(table, unstable.Table, `a table, such as { x = "*fp32", BLOCK = 1024 }`) {
		return nil
	}
	return d.each(table.children, func(n *node) string {
		if n.key == "" || strings.ContainsAny(n.key, "-= ") {
			d.fail(n, "%q is no parameter's name", n.key)
		}
		if n.kind == unstable.Float {
			return n.key + "=" + n.text
		}
		return n.key + "=" + d.scalar(n)
	})
}

func (d *decoder) checkFunction(k Kernel, entry *node) {
	for _, key := range []string{"args", "python"} {
		if n := entry.find(key); n != nil && k.Function == "" {
			d.fail(n, "%s is for a Triton kernel; name one with function", key)
		}
	}
	for _, key := range []string{"flags", "cmd", "compiler"} {
		if n := entry.find(key); n != nil && k.Function != "" {
			d.fail(n, "a Triton kernel takes no %s; put options such as num_warps in args, and name the interpreter with python", key)
		}
	}
}

func (d *decoder) matrix(table *node) Matrix {
	if !d.expect(table, unstable.Table, `a table, such as { T = ["float", "half"] }`) {
		return nil
	}
	var m Matrix
	variants := 1
	for _, n := range table.children {
		if n.key == "" || nameLength(n.key) != len(n.key) {
			d.fail(n, "the matrix name %q cannot be a placeholder; use letters, digits and _", n.key)
		} else if slices.Contains(builtIn, n.key) {
			d.fail(n, "{%s} is already a placeholder; give the matrix another name", n.key)
		}
		if d.expect(n, unstable.Array, "a list of values") && len(n.children) == 0 {
			d.fail(n, "%s has no values; add one or remove it", n.key)
		}
		if variants *= len(n.children); variants > MaxVariants {
			d.fail(n, "the matrix has more than %d variants; keep those that you use", MaxVariants)
			return nil
		}
		seen := map[string]bool{}
		m = append(m, Axis{n.key, n.line, d.each(n.children, func(item *node) string {
			value := d.scalar(item)
			if seen[value] {
				d.fail(item, "%s lists %q twice; remove one", n.key, value)
			}
			seen[value] = true
			return value
		})})
	}
	return m
}

func (d *decoder) checkPlaceholders(matrix Matrix, fields ...*node) {
	known := slices.Clip(builtIn)
	for _, axis := range matrix {
		known = append(known, axis.Name)
	}
	for _, n := range fields {
		if slices.Contains([]string{"matrix", "compiler", "function", "python"}, n.key) {
			continue
		}
		items := n.children
		if n.key != "args" {
			items = d.items(n)
		}
		for _, item := range items {
			Expand(item.text, func(name string, shell bool) (string, bool) {
				if n.key == "src" {
					d.fail(item, "src cannot hold {%s}; write a path or glob from the folder of this file", name)
				} else if !shell && !slices.Contains(known, name) {
					d.fail(item, "unknown placeholder {%s}; %s", name, placeholderHint(name, known))
				}
				return "", false
			})
		}
	}
}

func placeholderHint(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return fmt.Sprintf("did you mean {%s}? For plain braces write {{%s}}", near, name)
	}
	return fmt.Sprintf("add it to matrix, use one of {%s}, or write {{%s}} for plain braces",
		strings.Join(known, "} {"), name)
}

func (d *decoder) checkKernel(k Kernel, entry *node) {
	if k.Cmd != nil && k.Flags != nil {
		d.fail(entry.find("flags"), "flags adds to the default command, and cmd replaces it; move the flags into cmd")
	}
	if k.Cmd != nil && k.Compiler != "" {
		d.fail(entry.find("compiler"), "cmd already names its compiler; remove compiler, or use flags in place of cmd")
	}
	for _, axis := range k.Matrix {
		if len(axis.Values) == 1 {
			continue
		}
		if !Uses(k.Flags, axis.Name) && !Uses(k.Cmd, axis.Name) && !Uses(k.Args, axis.Name) {
			d.fail(entry.find("matrix"), `no flag uses {%s}, so its variants would all be the same; add one such as "-D%[1]s={%[1]s}"`, axis.Name)
		}
		if k.Publish != "" && !Uses([]string{k.Publish}, axis.Name) {
			d.fail(entry.find("publish"), "the variants of %s would all publish to %q; put {%[1]s} in the path", axis.Name, k.Publish)
		}
	}
}
