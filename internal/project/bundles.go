package project

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/bundle"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// addBundles adds the kernels of each [[bundle]] entry. Its files and its joined source get no guess.
func (l *loader) addBundles() error {
	for i := range l.Config.Bundles {
		entry := &l.Config.Bundles[i]
		if language, _ := lang.Of(entry.Name); language == "" && entry.Compiler == "" {
			return l.Config.Errorf(entry.Line, "the name %q does not tell the bundle's language; end it in .cu, .hip, .cl, .metal or a shader's stage", entry.Name)
		}
		// A flag or a path is plain text here, and may look like a placeholder.
		own := &config.Kernel{Flags: lists.Map(entry.Flags, config.Literal), Compiler: entry.Compiler, SrcLine: entry.Line, CompilerLine: entry.Line}
		own.Publish, own.PublishLine = config.Literal(entry.Publish), entry.Line
		language, family, err := l.compilerFor(own, l.absolute(entry.Name))
		if err != nil {
			return err
		}
		folder := filepath.Join(cmp.Or(l.StateDir, os.TempDir()), "bundles", digest.OfFields(l.Root, entry.Name).Short())
		b := &bundle.Bundle{Bundle: entry, Root: l.Root, Language: language, Path: filepath.Join(folder, filepath.Base(entry.Name))}
		own.Flags = append(lists.Map(b.Folders(), func(dir string) string { return config.Literal("-I" + asArgument(l.relative(dir))) }), own.Flags...)
		kernels := l.expand(recipe{entry: own, source: b.Path, language: language, family: family}, model.Configured)
		for _, k := range kernels {
			k.Source, k.Bundle, k.Job = filepath.Clean(entry.Name), b, b.Wrap(k.Job)
		}
		for _, path := range b.Files() {
			l.bundled[l.real.file(path)] = true
		}
		if err := l.add(kernels...); err != nil {
			return err
		}
		if entry.Publish != "" {
			l.joined[l.real.file(kernels[0].Publish)] = true
		}
	}
	return nil
}
