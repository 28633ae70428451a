package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// configure adds the kernels of each [[kernel]] entry.
func (l *loader) configure() error {
	for i := range l.Config.Kernels {
		entry := &l.Config.Kernels[i]
		sources, err := l.sources(entry)
		if err != nil {
			return err
		}
		for _, source := range sources {
			if err := l.configureSource(entry, source); err != nil {
				return err
			}
			l.decided[l.real.file(source)] = true
		}
	}
	return nil
}

// configureSource adds an entry's kernels for one source. An entry with no flags, cmd or compiler takes the build's commands, if there are any.
func (l *loader) configureSource(entry *config.Kernel, source string) error {
	if entry.Function != "" {
		return l.configureFunction(entry, source)
	} else if lang.IsPythonModule(source) && entry.Cmd == nil && entry.Compiler == "" {
		return l.Config.Errorf(entry.SrcLine, "%s is Python; name its Triton kernel with function, and give args", l.relative(source))
	}
	bare := entry.Flags == nil && entry.Cmd == nil
	if known := l.commands[l.real.file(source)]; bare && entry.Compiler == "" && len(known) > 0 {
		for _, k := range known {
			adopted := *k
			adopted.entry, adopted.Variant = entry, entry.Matrix.Variants()[0]
			l.attach(&adopted)
			if err := l.add(&adopted); err != nil {
				return err
			}
		}
		return nil
	}
	language, family, err := l.compilerFor(entry, source)
	if err != nil {
		return err
	}
	r := recipe{entry: entry, source: source, language: language, family: family, guessed: bare}
	kernels := l.expand(r, model.Configured)
	if bare {
		l.guesses = append(l.guesses, &guess{recipe: r, kernels: kernels})
	}
	return l.add(kernels...)
}

type familyKey struct {
	language lang.Language
	compiler string
}

// choose is families.Choose, which it asks once.
func (l *loader) choose(language lang.Language, compiler string) (family toolchain.Family, err error) {
	key := familyKey{language, compiler}
	if family = l.families[key]; family == nil {
		family, err = families.Choose(language, compiler, l.Env)
		l.families[key] = family
	}
	return family, err
}

// compilerFor returns no family for an entry with cmd, and then no language if that is unknown.
func (l *loader) compilerFor(entry *config.Kernel, source string) (lang.Language, toolchain.Family, error) {
	language, known := lang.Of(source)
	if inside, found := l.hostKernels[source]; found && entry.Compiler == "" && entry.Cmd == nil {
		language, known = inside, true
	}
	if entry.Cmd != nil {
		return l.languageOfCmd(entry, source, language), nil, nil
	}
	if !known && entry.Compiler == "" && (language == "" || entry.Flags == nil) { // Flags may give a shader's stage.
		return "", nil, l.Config.Errorf(entry.SrcLine,
			"the name of %s does not tell its language; narrow src, or set compiler or cmd", l.relative(source))
	}
	family, err := l.choose(language, entry.Compiler)
	if err != nil {
		return "", nil, l.Config.Errorf(cmp.Or(entry.CompilerLine, entry.SrcLine), "%s: %v", l.relative(source), err)
	}
	info := family.Info()
	if entry.Compiler != "" && entry.Compiler != info.Name {
		return "", nil, l.Config.Errorf(entry.CompilerLine, "write compiler = %q, or run exactly %s with cmd", info.Name, entry.Compiler)
	}
	if !slices.Contains(info.Languages, language) {
		language = info.Languages[0] // such as a .cu file for hipcc
	}
	return language, family, nil
}

// languageOfCmd asks the command, which knows better than the extension: hipcc also compiles .cu files.
func (l *loader) languageOfCmd(entry *config.Kernel, source string, byName lang.Language) lang.Language {
	if !config.Uses(entry.Cmd, "arch") {
		return byName
	}
	k := &Kernel{Source: l.relative(source), Variant: entry.Matrix.Variants()[0], Arch: "native"}
	if job := l.ownCommand(recipe{entry: entry, source: source, language: byName}, k); job.Language != "" {
		return job.Language
	}
	return byName
}

// placeholders returns the function that fills in a text for k. quote is applied to each value.
func (l *loader) placeholders(k *Kernel, out string, quote func(string) string) func(string) string {
	lookup := func(name string, _ bool) (string, bool) {
		value, ok := k.Variant[name]
		switch name {
		case "root":
			value = l.Root
		case "src":
			value = asArgument(k.Source)
		case "dir":
			value = filepath.Dir(k.Source)
		case "file":
			value = filepath.Base(k.Source)
		case "stem":
			value = filesys.Stem(k.Source)
		case "out":
			value = out
		case "arch":
			value = k.Arch
		default:
			if !ok {
				return "", false
			}
		}
		return quote(value), true
	}
	return func(text string) string { return config.Expand(text, lookup) }
}

// attach fills in what an entry says besides the command.
func (l *loader) attach(k *Kernel) {
	if k.entry.Publish != "" {
		k.Publish = l.absolute(l.placeholders(k, k.Job.Output, verbatim)(k.entry.Publish))
	}
	fill := l.placeholders(k, k.Job.Output, filesys.QuoteGlob)
	glob := func(text string) string { return l.absoluteGlob(fill(text)) }
	k.Deps, k.Loads, k.Covers = lists.Map(k.entry.Deps, glob), lists.Map(k.entry.Loads, glob), lists.Map(k.entry.Covers, glob)
}

// checkPublish refuses to let kernels overwrite each other, or a source.
func (l *loader) checkPublish() error {
	owners := map[string]*Kernel{}
	for _, k := range l.Kernels {
		if k.Publish == "" {
			continue
		}
		path, line := l.real.file(k.Publish), k.entry.PublishLine
		example := "{stem}.bin"
		if k.Bundle != nil {
			example = filepath.Base(k.Source)
		}
		switch first := owners[path]; {
		case l.decided[path] || l.bundled[path] || k.Bundle == nil && walk.IsKernelName(path) || path == l.Config.Path:
			return l.Config.Errorf(line, "publish would overwrite the source %s; give it another name, such as out/%s", l.relative(path), example)
		case filesys.IsFolder(path) || strings.HasSuffix(k.entry.Publish, "/"):
			return l.Config.Errorf(line, "publish names the folder %s; add a file name, such as %s", l.relative(path), example)
		case first == nil || k.Bundle != nil && k.Bundle == first.Bundle: // A joined source is the same for each target.
			owners[path] = k
		case first.Origin == model.Configured && k.Origin == model.Configured:
			return l.Config.Errorf(line, "two kernels would publish to %s; %s", l.relative(path), publishRemedy(first, k))
		default: // The build has gained a command, which must not make the config unusable.
			l.noticeAt(line, "several commands of the build would publish to %s, and only the one for %s does; choose with flags or cmd",
				l.relative(path), l.relative(first.Job.Output))
			k.Publish = ""
		}
	}
	return nil
}

func publishRemedy(a, b *Kernel) string {
	switch {
	case a.entry != b.entry:
		return "change the path of one of their entries"
	case a.Source != b.Source:
		return "tell " + a.Source + " from " + b.Source + " with {dir}, {stem} or {file}"
	case a.Arch != b.Arch:
		return "tell " + a.Arch + " from " + b.Arch + " with {arch}, or set one arch"
	}
	return "put a separator between {" + strings.Join(slices.Sorted(maps.Keys(a.Variant)), "} and {") + "}"
}

func verbatim(text string) string { return text }

// asArgument keeps a compiler from taking a file's name for an option or an option file.
func asArgument(path string) string {
	if path[0] == '-' || path[0] == '@' {
		return "./" + path
	}
	return path
}
