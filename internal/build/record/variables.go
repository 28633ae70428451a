package record

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Reading the environment makes no system call, so it cannot be observed. But a program can only ask
// for a name that it holds. So a variable counts for a compile if its name stands in a program, library
// or script that the compile used. A Variables fact covers the files that follow it in its section.

// isIncidental tells the variables that say who runs a command and from where, and not what it makes.
// Nearly every program names some of them. PATH is covered by facts about each program found on it.
func isIncidental(name string) bool {
	switch name {
	case "_", "PWD", "OLDPWD", "SHLVL", "SHELL", "PATH", "TMPDIR", "TMP", "TEMP", "TEMPDIR", "TERM", "TERMINFO", "COLORTERM", "COLUMNS", "LINES",
		"NO_COLOR", "DISPLAY", "EDITOR", "VISUAL", "PAGER", "MAIL", "CI", "MAKEFLAGS", "MAKELEVEL", "MFLAGS":
		return true
	}
	return toolchain.HasPrefix(name, "KDEV_", "XDG_", "SSH_", "TERM_")
}

// isIdentity tells the variables that count only where a script spells them with a $. The C library names them for every program.
func isIdentity(name string) bool {
	return name == "HOME" || name == "USER" || name == "LOGNAME" || name == "HOSTNAME"
}

// IsCredential tells the variables whose value must not be stored. No compiler reads one, though a wrapper script may.
func IsCredential(name string) bool {
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSW", "CREDENTIAL", "API_KEY", "ACCESS_KEY", "PRIVATE_KEY"}, func(part string) bool {
		return strings.Contains(strings.ToUpper(name), part)
	})
}

// variablesOf returns the variables of env that could count, by name.
func variablesOf(env []string) map[string]string {
	values := map[string]string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); name != "" && !isIncidental(name) {
			values[name] = value
		}
	}
	return values
}

// HashVariables returns "NAME=HASH" for each variable of env that could count, in order. It gives no value away.
func HashVariables(env []string) []string {
	values := variablesOf(env)
	return hashed(slices.Sorted(maps.Keys(values)), values, PathMap{})
}

func hashed(names []string, values map[string]string, roots PathMap) []string {
	entries := make([]string, len(names))
	for i, name := range names {
		entries[i] = name + "=" + digest.OfFields(name, roots.Normalize(values[name])).Short()
	}
	return entries
}

// DifferingVariables names the variables in which two results of HashVariables differ.
func DifferingVariables(a, b []string) (names []string) {
	for _, entry := range slices.Concat(a, b) {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(a, entry) || !slices.Contains(b, entry) {
			names = append(names, name)
		}
	}
	return lists.Distinct(names)
}

// Variables names the variables that were set, and counted.
func (r *Record) Variables() (names []string) {
	for f := range r.Facts() {
		if f.Kind == Variables {
			names = append(names, DifferingVariables(strings.Fields(f.Value), nil)...)
		}
	}
	return lists.Distinct(names)
}

// variablesFact states the variables that files name. Its path is the root, whose location in a value does not count.
func (s *StatCache) variablesFact(files []Fact, env []string, root string) Fact {
	values := variablesOf(env)
	names := s.disk.named(files, slices.Sorted(maps.Keys(values)))
	return Fact{Kind: Variables, Path: root, Value: strings.Join(hashed(names, values, PathMap{Root: root}), " ")}
}

// checkVariables checks the first of facts, which is of kind Variables.
func (s *StatCache) checkVariables(facts []Fact, env []string) (changes []Change) {
	files := facts[1:]
	if next := slices.IndexFunc(files, func(f Fact) bool { return f.Kind == Variables }); next >= 0 {
		files = files[:next]
	}
	now := s.variablesFact(files, env, facts[0].Path)
	for _, name := range DifferingVariables(strings.Fields(facts[0].Value), strings.Fields(now.Value)) {
		changes = append(changes, Change{"$" + name, Reset})
	}
	return changes
}

// ReadsAnyVariable reports whether a file of any record that this Disk has made or checked names one of the variables.
func (d *Disk) ReadsAnyVariable(names []string) bool {
	d.mu.Lock()
	var files []Fact
	for path, sum := range d.naming {
		files = append(files, Fact{Kind: Tool, Path: path, Sum: sum})
	}
	d.mu.Unlock()
	slices.SortFunc(files, func(a, b Fact) int { return bytes.Compare(a.Sum[:], b.Sum[:]) })
	return len(d.named(files, names)) > 0
}

// NamedBy returns the entries of env that a program names.
func (s *StatCache) NamedBy(program string, env []string) (entries []string) {
	sum, _ := s.Sum(program)
	values := variablesOf(env)
	for _, name := range s.disk.named([]Fact{{Kind: Tool, Path: program, Sum: sum}}, slices.Sorted(maps.Keys(values))) {
		entries = append(entries, name+"="+values[name])
	}
	return entries
}

// named returns those of names that stand in one of the files. The answer is remembered, since a hit needs it.
func (d *Disk) named(facts []Fact, names []string) []string {
	var hash digest.Stream
	hash.Text("variables 2 " + strings.Join(names, " "))
	d.mu.Lock()
	for i := range facts {
		if f := &facts[i]; f.IsFile() {
			hash.Bytes(f.Sum[:])
			d.naming[f.Path] = f.Sum
		}
	}
	key := hash.Sum()
	found, known := d.answers[key]
	d.mu.Unlock()
	if known {
		return found
	}
	if text, stored := d.memory.Load(key); stored {
		found = strings.Fields(string(text))
	} else if found, known = d.search(facts, names); known {
		d.memory.Store(key, []byte(strings.Join(found, " ")))
	} else {
		return found
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answers[key] = found
	return found
}

// search is not sure if a file has changed since its fact was made, which fails the record anyway.
func (d *Disk) search(facts []Fact, names []string) (found []string, sure bool) {
	files := lists.Keep(facts, func(f Fact) bool { return f.IsFile() })
	indexes := make([]nameIndex, len(files))
	errs := make([]error, len(files))
	eachFile(len(files), func(i int) { indexes[i], errs[i] = d.indexOf(files[i]) })
	sure = errors.Join(errs...) == nil
	return lists.Without(names, func(name string) bool {

			return !strings.HasPrefix(name, "LD_") && !slices.ContainsFunc(indexes, func(index nameIndex) bool { return index.holds(name) })
		}),

		sure
}
