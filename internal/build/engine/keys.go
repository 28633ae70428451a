package engine

import (
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// keyVersion changes when the same key could stand for another result.
const keyVersion = "2"

// lines are labelled lines, so that two keys can be compared.
type lines struct {
	paths record.PathMap
	all   []string
}

func (l *lines) add(label string, values ...string) {
	for _, value := range values {
		l.all = append(l.all, label+" "+l.paths.Normalize(value))
	}
}

func (l *lines) key(kind cache.Kind) cache.Key {
	return cache.Key(digest.OfFields(append([]string{string(kind), keyVersion}, l.all...)...))
}

// Recipe lists all of a request that is not on the disk, as lines of a label, a space and a value.
func (r Request) Recipe() []string {
	l := r.recipe()
	for i, line := range l.all {
		l.all[i] = r.Paths.Expand(line)
	}
	return l.all
}

func (r Request) recipe() *lines {
	job, l := r.Job, r.common()
	l.add("folder", job.Command.Dir)
	l.add("flag", job.Args...)
	l.add("deps", r.Deps...)
	// Option files and variables were read into these, perhaps before their last edit.
	for _, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
		l.add("search", folder.Path)
	}
	l.add("macro", job.Search.Defines...)
	return l
}

// common holds what both keys need.
func (r Request) common() *lines {
	job, l := r.Job, &lines{paths: r.Paths, all: make([]string, 0, 16+2*len(r.Job.Args))}
	l.add("family", job.Family.Info().Name)
	l.add("compiler", job.Program)
	// Internal symbols are named after the source, so two sources never share a result.
	l.add("source", job.Source)
	l.add("variable", job.Env...)
	if job.Relocatable {
		l.add("output", job.Output)
	}
	if job.Native {
		host, _ := os.Hostname()
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
		l.add("machine", host, strings.TrimSpace(string(boot)), job.Command.Getenv("CUDA_VISIBLE_DEVICES"), job.Command.Getenv("ROCR_VISIBLE_DEVICES"))
	}
	return l
}

// manifestKey names the list of the records that a command has had.
func (r Request) manifestKey() cache.Key {
	l := r.recipe()
	if r.Job.Depfile != "" {
		l.add("depfile", append([]string{r.Job.OutputArg}, r.Job.DepArgs...)...)
	}
	// A JIT renders any number of kernels under one name, and each needs a list of its own.
	if r.Paths.Temp != "" {
		text, _ := os.ReadFile(r.Job.Source) // The compiler will report it.
		l.add("tokens", cpp.Fingerprint(text).String())
	}
	return l.key(cache.Manifest)
}

// tokensKey names the list of a preprocessed source's results. It holds the preprocessed tokens in place of the sources.
func (r Request) tokensKey(pre *toolchain.Preprocessed, libraries []string, stats *record.StatCache) cache.Key {
	l := r.common()
	l.add("tokens", pre.Tokens.String())
	l.add("step", pre.Plan...)
	l.add("warning", messages(pre.Warnings)...)
	data := slices.Clone(pre.Data)
	for _, glob := range r.Deps {
		data = append(data, record.Expand(glob)...)
	}
	l.add("library", libraries...)
	l.addFiles("data", data, stats.Sum)
	switch pre.Sensitivity {
	case toolchain.SourceBytes:
		l.addFiles("text", pre.Sources, stats.Sum)
	case toolchain.SourceTokens:
		l.addFiles("text", pre.Sources, stats.Fingerprint)
	case toolchain.TokensOnly:
	}
	l.all = append(l.all, r.embedded(pre)...)
	if pre.EmbedsFolder {
		l.all = append(l.all, r.Job.Command.Dir)
	}
	return l.key(cache.Manifest)
}

// resultKey names what some tools made of a preprocessed source.
func (r Request) resultKey(tokensKey cache.Key, layout digest.Sum, tools record.Record) cache.Key {
	l := &lines{paths: r.Paths}
	l.add("view", tokensKey.String(), layout.String())
	for f := range tools.Facts() {
		l.add(string(f.Kind), f.Path+" "+f.Value+" "+f.Sum.String())
	}
	return l.key(cache.Result)
}

// embedded lists those of the places that a preprocessed source's result holds the path of.
func (r Request) embedded(pre *toolchain.Preprocessed) []string {
	return slices.DeleteFunc(r.Paths.Folders(), func(folder string) bool { return !slices.Contains(pre.Embeds, folder) })
}

// addFiles adds the hashes of files, in any order that they come. One that cannot be read is left to the record.
func (l *lines) addFiles(label string, paths []string, hash func(string) (digest.Sum, error)) {
	from := len(l.all)
	for _, path := range paths {
		if sum, err := hash(path); err == nil {
			l.add(label, path+" "+sum.String())
		}
	}
	slices.Sort(l.all[from:])
	l.all = l.all[:from+len(slices.Compact(l.all[from:]))]
}

// home tells one checkout from another. It is "" for a record that any of them may use.
func home(folders []string) string { return strings.Join(folders, "\n") }

// isAt reports whether the request has all the places that a record is bound to.
func (r Request) isAt(home string) bool {
	return !slices.ContainsFunc(strings.Split(home, "\n"), func(folder string) bool { return folder != "" && !slices.Contains(r.Paths.Folders(), folder) })
}

// messages is a log without its positions, which are mended when it is replayed.
func messages(log []byte) []string {
	var all []string
	for _, d := range compilerlog.Parse(log, func(file string) string { return file }) {
		all = append(all, d.File+" "+d.Message)
	}
	if len(all) == 0 && len(log) > 0 {
		return []string{string(log)}
	}
	return all
}
