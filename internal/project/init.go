package project

import (
	"bytes"
	"encoding/json"
	"fmt"

	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Init returns a commented kdev.toml that gives the kernels and commands of p, a project with no config.
// Guesses become entries. Imported and recorded commands stay with their build.
func Init(p *Project, root string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# Paths and globs are relative to this file. Every key is optional.\nversion = %d\n\n", config.Version)
	writeArch(&out, p.Targets)
	if len(p.Imports) > 0 {
		fmt.Fprintf(&out, "# The build's own commands. Without this key, kdev looks for them.\nimport = %s\n\n",
			tomlList(lists.Map(p.Imports, asGlob)))
	}
	out.WriteString("# Where not to look for kernels. Headers there are still tracked.\n# exclude = [\"third_party/**\"]\n\n")
	out.WriteString("# Flags for every entry and guess, and the only kernels to build in the background.\n# flags = [\"-DNDEBUG\"]\n# focus = [\"src/attention\"]\n")
	var order []string
	sources := map[string][]string{}
	for _, k := range p.Kernels {
		if g := p.inferred[k.Name]; g != nil && k.Origin == model.Guessed {
			flags := tomlList(lists.Map(g.flags(k), config.Literal))
			key := "# " + string(g.language) + "\n[[kernel]]\nsrc = %s\nflags = " + strings.ReplaceAll(flags, "%", "%%") + "\n"
			if _, named := lang.Of(g.source); !named {
				key += "compiler = " + tomlString(g.family.Info().Name) + "\n"
			}
			if sources[key] == nil {
				order = append(order, key)
			}
			sources[key] = append(sources[key], asGlob(filesys.Shorten(root, g.source)))
		}
	}
	for _, key := range order {
		fmt.Fprintf(&out, "\n"+key, tomlList(sources[key]))
	}
	out.WriteString(initExample)
	return out.Bytes()
}

const initExample = `
# A source that no entry names still gets guessed flags. An entry can also have:
# [[kernel]]
# src = ["kernels/*.cu", "!kernels/common.cu"]
# flags = ["-O3", "-DT={T}"]
# matrix = { T = ["float", "half"] }  # one kernel for each value
# publish = "out/{stem}.{T}.cubin"    # put in place after each good build
`

// writeArch fixes only targets that somebody chose, so that the file also suits another machine.
func writeArch(out *bytes.Buffer, targets []model.Target) {
	var chosen, found []string
	for _, t := range targets {
		found = append(found, t.Arch)
		if t.From == model.FromFlag || t.From == model.FromConfig {
			chosen = append(chosen, t.Arch)
		}
	}
	if len(chosen) > 0 {
		fmt.Fprintf(out, "# The GPU targets. Without this key, those of the local GPUs.\narch = %s\n\n", tomlList(chosen))
	} else if len(found) > 0 {
		fmt.Fprintf(out, "# The GPU targets follow the local GPUs. To fix them:\n# arch = [%s]\n\n", strings.Join(lists.Map(found, tomlString), ", "))
	}
}

// flags returns the flags that turn the family's plain command into the guessed one.
func (g *guess) flags(k *Kernel) []string {
	cmd := k.Job.Command
	spec := k.spec
	if spec.Target() != spec.Arch {
		spec.Arch = ""
	}
	spec.Guessed, spec.Flags, spec.Remedies = false, nil, nil
	plain := g.family.Default(cmd.Dir, cmd.Env, spec).Args
	return lists.Without(cmd.Args, func(arg string) bool {
		shared := len(plain) > 0 && plain[0] == arg
		if shared {
			plain = plain[1:]
		}
		return shared
	})

}

func asGlob(path string) string {
	if path[0] == '!' || path[0] == '~' {
		path = "./" + path
	}
	return filesys.QuoteGlob(path)
}

// lineWidth is where a list goes from one line to a line for each item.
const lineWidth = 100

func tomlList(items []string) string {
	items = lists.Map(items, tomlString)
	if line := "[" + strings.Join(items, ", ") + "]"; len(line) <= lineWidth {
		return line
	}
	return "[\n  " + strings.Join(items, ",\n  ") + ",\n]"
}

func tomlString(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes, and TOML has all of JSON's escapes.
	return string(quoted)
}
