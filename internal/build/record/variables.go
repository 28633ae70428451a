package record

import (
	"bytes"
	"debug/elf"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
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
	return distinct(names)
}

// Variables names the variables that were set, and counted.
func (r *Record) Variables() (names []string) {
	for f := range r.Facts() {
		if f.Kind == Variables {
			names = append(names, DifferingVariables(strings.Fields(f.Value), nil)...)
		}
	}
	return distinct(names)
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
	hash.Text("variables 1 " + strings.Join(names, " "))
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
	files := slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return !f.IsFile() })
	indexes := make([]nameIndex, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		group.Go(func() (err error) {
			indexes[i], err = d.indexOf(f)
			return err
		})
	}
	sure = group.Wait() == nil
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		// The dynamic loader reads its variables for every program, and is never opened by one.
		return !strings.HasPrefix(name, "LD_") && !slices.ContainsFunc(indexes, func(index nameIndex) bool { return index.holds(name) })
	}), sure
}

// nameIndex is the kind of a file, and then the names in it, each followed by a line break.
type nameIndex string

const (
	scriptIndex = "script\n"
	binaryIndex = "binary\n"
)

func (index nameIndex) holds(name string) bool {
	has := func(text string) bool { return strings.Contains(string(index), text) }
	switch {
	case isIdentity(name):
		return has("\n$" + name + "\n")
	case strings.HasPrefix(string(index), binaryIndex) && IsCredential(name):
		return false
	case strings.HasPrefix(string(index), binaryIndex) && strings.Contains(name, "_"):
		// A linker stores a string as the end of a longer one where it can. A single word would match those by chance.
		return has(name + "\n")
	case strings.HasPrefix(string(index), scriptIndex):
		for i := 2; i < len(name); i++ { // As in ${!MY_@}.
			if name[i] == '_' && has("\n"+name[:i+1]+"\n") {
				return true
			}
		}
	}
	return has("\n" + name + "\n")
}

func (d *Disk) indexOf(f Fact) (nameIndex, error) {
	key := digest.OfFields("names 1", f.Sum.String())
	before := stat(f.Path, true)
	if before.Size > largeFile {
		if index, stored := d.memory.Load(key); stored {
			return nameIndex(index), nil
		}
	}
	kind, names, err := readNames(f.Path)
	if err != nil {
		return "", err
	}
	if now, err := d.read(f.Path, before, need{}); err != nil || now.sum != f.Sum || stat(f.Path, true) != before {
		return "", os.ErrNotExist
	}
	index := kind + strings.Join(names, "\n") + "\n"
	if before.Size > largeFile {
		d.memory.Store(key, []byte(index))
	}
	return nameIndex(index), nil
}

// readNames takes the strings from a program's data, and the words from a text. Other files ask for no variable.
func readNames(path string) (kind string, names []string, err error) {
	program, err := elf.Open(path)
	if err != nil {
		if stat(path, true).Size > MaxSourceSize {
			return scriptIndex, nil, nil
		}
		text, err := os.ReadFile(path)
		if bytes.IndexByte(text, 0) >= 0 {
			return binaryIndex, cpp.CapitalStrings(text), err
		}
		names = cpp.Words(text)
		if bytes.HasPrefix(text, []byte("#!")) && bytes.Contains(text, []byte("~/")) {
			names = append(names, "$HOME")
		} else if strings.HasSuffix(path, ".pm") { // In a Perl module, such as hipcc loads, a $ starts a variable of its own.
			names = slices.DeleteFunc(names, func(name string) bool { return name[0] == '$' })
		}
		return scriptIndex, names, err
	}
	defer func() { _ = program.Close() }()
	for _, section := range program.Sections {
		if section.Type == elf.SHT_PROGBITS && section.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC && !strings.HasPrefix(section.Name, ".eh_frame") {
			data, err := section.Data()
			if err != nil {
				return "", nil, err
			}
			names = append(names, cpp.CapitalStrings(data)...)
		}
	}
	return binaryIndex, names, nil
}
