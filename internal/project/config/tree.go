package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// node is a TOML value with its line, which the library's own decoder does not keep.
type node struct {
	key      string // for an item of a list, the list's key
	kind     unstable.Kind
	text     string
	line     int
	children []*node // of a Table or an Array, in the file's order
}

func (n *node) find(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

// parse turns the file into a tree.
func (d *decoder) parse(data []byte) *node {
	data, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), data)
	if err == nil {
		err = toml.Unmarshal(data, &struct{}{}) // checks the syntax, and for keys given twice
	}
	if err != nil {
		line := 0
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = syntax.Position()
		}
		d.err = d.config.Errorf(line, "not valid TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
		return nil
	}
	b := builder{tables: map[tableKey]*node{}}
	for offset, c := range data {
		if c == '\n' {
			b.newlines = append(b.newlines, uint32(offset))
		}
	}
	root := &node{kind: unstable.Table, line: 1}
	var parser unstable.Parser
	parser.Reset(data)
	for table := root; parser.NextExpression(); {
		switch expr := parser.Expression(); expr.Kind {
		case unstable.KeyValue:
			b.assign(table, expr)
		case unstable.Table:
			table = b.descend(root, expr)
		case unstable.ArrayTable:
			list := b.descend(root, expr)
			list.kind = unstable.Array
			table = &node{key: list.key, kind: unstable.Table, line: b.line(expr.Child())}
			list.children = append(list.children, table)
		default:
		}
	}
	return root
}

type builder struct {
	newlines []uint32
	tables   map[tableKey]*node
}

type tableKey struct {
	parent *node
	key    string
}

func (b *builder) line(n *unstable.Node) int {
	before, _ := slices.BinarySearch(b.newlines, n.Raw.Offset)
	return before + 1
}

// descend follows the dotted key of expr, making what is not there yet.
func (b *builder) descend(at *node, expr *unstable.Node) *node {
	for parts := expr.Key(); parts.Next(); {
		if at.kind == unstable.Array && len(at.children) > 0 {
			at = at.children[len(at.children)-1]
		}
		key := tableKey{at, string(parts.Node().Data)}
		next := b.tables[key]
		if next == nil {
			next = &node{key: key.key, kind: unstable.Table, line: b.line(parts.Node())}
			at.children = append(at.children, next)
			b.tables[key] = next
		}
		at = next
	}
	return at
}

func (b *builder) assign(table *node, expr *unstable.Node) {
	b.fill(b.descend(table, expr), expr.Value())
}

func (b *builder) fill(n *node, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
		for pairs := value.Children(); pairs.Next(); {
			b.assign(n, pairs.Node())
		}
	case unstable.Array:
		n.kind = unstable.Array
		for items := value.Children(); items.Next(); {
			item := &node{key: n.key, line: max(n.line, b.line(items.Node()))}
			b.fill(item, items.Node())
			n.children = append(n.children, item)
		}
	default:
		n.kind, n.text = value.Kind, string(value.Data)
	}
}
