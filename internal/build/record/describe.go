package record

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Description is a record with what was learnt while making it.
type Description struct {
	Record
	// Volatile is why the record cannot prove a result alone; "" when it can.
	Volatile string
	// IncludesHome says that a source includes a file of the project by its absolute path.
	IncludesHome bool
	// probed holds the paths whose absence no trace confirms, such as those that only __has_include tested.
	probed []string
	// ownProbes are those among them that the project's sources test.
	ownProbes []string
	// vanished is a source that the compiler read, and that was gone before it could be described.
	vanished string
	roots    PathMap
}

// describer builds a record.
type describer struct {
	*StatCache
	facts  []Fact
	absent map[string][]string // names by folder
	Description
}

// Describe turns what a compiler saw into facts. deps are globs of further inputs.
func (s *StatCache) Describe(pre *toolchain.Preprocessed, deps []string, roots PathMap) *Description {
	d := describer{StatCache: s, absent: map[string][]string{}}
	d.Volatile, d.roots = pre.Volatile, roots
	d.addSources(pre)
	for _, glob := range deps {
		d.facts = append(d.facts, Fact{Kind: Listing, Path: glob, Sum: listingSum(glob)})
		d.addFiles(Data, Expand(glob))
	}
	d.addFiles(Data, slices.Concat(pre.Data, pre.Options))
	d.addFiles(Tool, pre.Tools)
	for _, path := range lists.Distinct(pre.Absent) {
		d.addAbsent(path)
	}
	for _, path := range lists.Distinct(pre.Probed) {
		d.addType(path)
	}
	for _, path := range lists.Distinct(pre.Links) {
		d.facts = append(d.facts, Fact{Kind: Link, Path: path, Value: s.real(path)})
	}
	for _, path := range lists.Distinct(pre.Listings) {
		d.facts = append(d.facts, Fact{Kind: Listing, Path: path + "/*", Sum: listingSum(path + "/*")})
	}
	for _, program := range pre.Programs {
		d.facts = append(d.facts, Fact{Kind: Program, Path: program.Name, Value: program.Path})
	}
	return d.finish()
}

// DescribeTools turns what programs were seen to use into facts, with the variables of env that those files name.
func (s *StatCache) DescribeTools(used toolchain.Inputs, env []string, roots PathMap) *Description {
	tools := lists.Distinct(used.Tools)
	eachFile(len(tools), func(i int) { _, _ = s.Sum(tools[i]) }) // Describe finds them hashed, and says what cannot be read.
	d := s.Describe(&toolchain.Preprocessed{Inputs: used}, nil, roots)
	for _, path := range slices.Concat(used.Tools, used.Data) {
		if s.stat(path).fileType == none {
			d.vanished = path
		}
	}
	for _, section := range []*[]Fact{&d.Inside, &d.Outside} {
		if slices.ContainsFunc(*section, func(f Fact) bool { return f.IsFile() }) {
			*section = slices.Insert(*section, 0, s.variablesFact(*section, env, roots.Root))
		}
	}
	return d
}

// Covers returns a test for the paths that preprocessing accounts for: the sources, the places
// where they were looked for, and the folders on the way.
func (r *Record) Covers() func(path string) bool {
	sources, folders, absent := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for f := range r.Facts() {
		switch f.Kind {
		case Absent:
			for path := range f.absentPaths() {
				absent[path] = true
			}
		case Source, Type, Link:
			sources[f.Path], sources[f.Value] = true, true
		default:
			continue
		}
		for dir := f.Path; dir != "" && !folders[dir]; dir = parentOf(dir) {
			folders[dir] = true
		}
	}
	return func(path string) bool {
		if sources[path] || folders[path] {
			return true
		}
		for ; path != ""; path = parentOf(path) {
			if absent[path] {
				return true
			}
		}
		return false
	}
}

// parentOf cuts a path's last element, and gives "" at the top. Unlike filepath.Dir it keeps "..", which may lead out of a link.
func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// finish sorts the facts into those about the project and those that many kernels share.
func (d *describer) finish() *Description {
	for _, dir := range slices.Sorted(maps.Keys(d.absent)) {
		st := d.stat(dir)
		d.facts = append(d.facts, Fact{Kind: Absent, Path: dir, Value: strings.Join(lists.Distinct(d.absent[dir]), "/"), Stamp: st.Stamp, recent: st.isRecent()})
	}
	seen := map[Fact]bool{}
	for _, f := range d.facts {
		switch {
		case seen[f]:
		// What PATH resolves to belongs to one command, so it cannot be among the shared facts.
		case d.roots.Contains(f.Path) || f.Kind == Program || f.Kind != Absent && d.roots.Contains(f.Value):
			d.Inside = append(d.Inside, f)
		default:
			d.Outside = append(d.Outside, f)
		}
		seen[f] = true
	}
	return &d.Description
}

func (d *describer) addFiles(kind Kind, paths []string) {
	for _, path := range lists.Distinct(paths) {
		c, err := d.read(path, need{})
		d.addFile(kind, path, c, err)
	}
}

func (d *describer) addFile(kind Kind, path string, c content, err error) {
	switch t := d.stat(path).fileType; {
	case t == none || t == folder || t == broken:
		d.addAbsent(path)
		switch kind {
		case Source:
			d.vanished = path
		case Data: // It may have been there for the compiler.
			d.probed = append(d.probed, path)
		default:
		}
	case path == "/dev/null":
	case err != nil:
		d.Volatile = "it reads " + path + ", which kdev cannot"
	default:
		f := Fact{Kind: kind, Path: path, Sum: c.sum, Stamp: c.stamp, recent: c.recent}
		if kind == Source {
			f.Tokens, f.Value = c.tokens, d.target(path)
		}
		d.facts = append(d.facts, f)
	}
}

func (d *describer) addSources(pre *toolchain.Preprocessed) {
	paths := lists.Distinct(pre.Sources)
	contents, errs := make([]content, len(paths)), make([]error, len(paths))
	eachFile(len(paths), func(i int) {
		// Nobody rewords comments in system headers, so those are not worth tokenizing.
		tokens := d.roots.Contains(paths[i]) && pre.Sensitivity < toolchain.SourceBytes
		contents[i], errs[i] = d.read(paths[i], need{tokens: tokens, scan: true})
		if !tokens {
			contents[i].tokens = digest.Sum{}
		}
	})
	scans := make([]*cpp.File, len(paths))
	for i, path := range paths {
		d.addFile(Source, path, contents[i], errs[i])
		scans[i] = contents[i].scan
		if scans[i] == nil && errs[i] == nil {
			d.Volatile = path + " is too large to scan"
		} else if scans[i] != nil {
			d.noteIncludes(scans[i].Includes)
		}
	}
	d.addOnceDuplicates(paths, contents)
	d.addProbes(pre, paths, scans)
}

func (d *describer) noteIncludes(includes []cpp.Include) {
	for _, inc := range includes {
		if inc.Embed && !inc.Dead {
			d.Volatile = "it uses #embed"
		}
		d.IncludesHome = d.IncludesHome || d.roots.Contains(inc.Name)
	}
}

// addOnceDuplicates pairs the #pragma once files that are identical, or that a comment edit could make so.
func (d *describer) addOnceDuplicates(paths []string, contents []content) {
	once := map[digest.Sum][]string{}
	for i, c := range contents {
		if c.scan == nil || !c.scan.Once {
			continue
		}
		partners := slices.Concat(once[c.sum], once[c.tokens])
		for _, earlier := range lists.Distinct(partners) {
			d.facts = append(d.facts, Fact{Kind: OnceDuplicate, Path: earlier, Value: paths[i], Sum: d.likeness(earlier, paths[i])})
		}
		once[c.sum] = append(once[c.sum], paths[i])
		if !c.tokens.IsZero() {
			once[c.tokens] = append(once[c.tokens], paths[i])
		}
	}
}

// addProbes covers every place where a __has_include could have looked.
func (d *describer) addProbes(pre *toolchain.Preprocessed, paths []string, scans []*cpp.File) {
	probes, complete := cpp.Probes(scans, pre.Defines)
	if !complete {
		d.Volatile = cmp.Or(d.Volatile, "kdev cannot tell what a __has_include in it looks for")
	}
	chain := lists.Distinct(pre.Chain)
	for _, probe := range probes {
		tried := candidates(probe, paths[probe.File], chain)
		d.probed = append(d.probed, tried...)
		if d.roots.Contains(paths[probe.File]) {
			d.ownProbes = append(d.ownProbes, tried...)
		}
	}
	d.probed = lists.Distinct(d.probed)
	for _, path := range d.probed {
		d.addAbsent(path)
	}
}

// candidates lists the paths that a __has_include in source may have tried.
func candidates(probe cpp.Probe, source string, chain []string) (paths []string) {
	if filepath.IsAbs(probe.Name) {
		return []string{toolchain.Tidy(probe.Name)}
	}
	for _, dir := range chain {
		paths = append(paths, toolchain.Tidy(dir+"/"+probe.Name))
	}
	if !probe.Angled {
		beside, _ := filepath.Split(source)
		paths = append(paths, toolchain.Tidy(beside+probe.Name))
	}
	return paths
}

func (d *describer) addType(path string) {
	d.facts = append(d.facts, Fact{Kind: Type, Path: path, Value: string(d.stat(path).fileType)})
}

// addAbsent notes the first element of path that is missing, which covers all below it.
func (d *describer) addAbsent(path string) {
	dir, name := d.firstMissing(path)
	if name == "" {
		d.addType(path)
		return
	}
	d.absent[dir] = append(d.absent[dir], name)
}

// firstMissing returns the deepest folder of path, and the name that it lacks. The name is ""
// where something is there: a file, or a link that dangles and could come alive unseen.
func (s *StatCache) firstMissing(path string) (dir, name string) {
	for dir = path; s.stat(dir).fileType == none && dir != "/"; {
		cut := strings.LastIndexByte(dir, '/')
		dir, name = cmp.Or(dir[:cut], "/"), dir[cut+1:]
	}
	if name == "" || s.stat(dir).fileType != folder || stat(dir+"/"+name, false).fileType != none {
		return dir, ""
	}
	return dir, name
}
