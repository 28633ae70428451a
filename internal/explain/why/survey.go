package why

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// survey records which lines of the project's files each pass of a kernel's preprocessor reads, and what they
// expand to. It comes from preprocessing copies that have marks in them: see marks.go.
type survey struct {
	*experiment
	subject *syntax.File
	texts   []*syntax.File
	passes  []*pass // those for devices first
	// hasHost says that the compiler has a pass for the host, even if that failed here.
	hasHost bool
	// probes holds what each insertion did to the machine code: see probe.
	probes map[syntax.Site]probeResult
}

// pass is one run of the preprocessor.
type pass struct {
	host   bool
	target string
	order  []syntax.Site       // as it met them
	met    map[syntax.Site]int // where in order it first did
	// values holds, for the site of an #if, the tested macros that were defined when it was first met.
	values map[syntax.Site]map[string]string
	// expanded holds the words from each site up to the next.
	expanded map[syntax.Site][]string
	*syntax.Outline
	// forDevice and forHost are the declarations that entry points and host functions may use.
	forDevice, forHost map[*syntax.Declaration]bool
}

func (p *pass) passed(s syntax.Site) bool {
	_, met := p.met[s]
	return met
}

// surveyFormat changes with the marks, or with what is stored of a pass.
const surveyFormat = "1"

// survey preprocesses the kernel with subject in place of the file that the question is about.
func (x *experiment) survey(ctx context.Context, subject *syntax.File) (*survey, error) {
	if s := x.surveys[subject]; s != nil {
		return s, nil
	}
	s := &survey{experiment: x, subject: subject, texts: []*syntax.File{subject}, probes: map[syntax.Site]probeResult{}}
	for _, path := range slices.Sorted(maps.Keys(x.Files)) {
		if path != subject.Path {
			s.texts = append(s.texts, x.parse(path, x.Files[path]))
		}
	}
	passes, err := s.cachedPasses(ctx)
	if err != nil {
		return nil, err
	}
	last := x.kernel.Job.Source
	if b := x.kernel.Bundle; b != nil {
		last = x.w.Abs(b.Parts[len(b.Parts)-1].Src)
	}
	last = filesys.Real(last)
	source := s.texts[max(slices.IndexFunc(s.texts, func(t *syntax.File) bool { return t.Path == last }), 0)]
	for _, host := range []bool{false, true} {
		for _, given := range passes {
			if given.Host != host {
				continue
			}
			s.hasHost = s.hasHost || host
			// A command for the device alone may have no host pass that works.
			if p := s.read(given); p.passed(source.At(len(source.Tokens))) {
				s.passes = append(s.passes, p)
			} else if !host {
				return nil, errors.New("the preprocessor stopped before the end of the source")
			}
		}
	}
	if len(s.passes) == 0 {
		return nil, errors.New("the compiler ran no preprocessor")
	}
	x.surveys[subject] = s
	return s, nil
}

// cachedPasses returns the passes that an earlier question found for the same inputs, or runs them.
func (s *survey) cachedPasses(ctx context.Context) (passes []toolchain.Pass, err error) {
	fields := []string{"survey", surveyFormat, s.built.Inputs.String()}
	for _, t := range s.texts {
		fields = append(fields, t.Path, digest.Of(t.Src).String())
	}
	key, cacheable := cache.Key(digest.OfFields(fields...)), !s.built.Result.Incomplete && s.built.Result.Unproven == ""
	if entry, err := s.w.Store.Get(cache.Stage, key); cacheable && err == nil && len(entry.Blobs) == 1 {
		if data, err := s.w.Store.ReadBlob(entry.Blobs[0]); err == nil && json.Unmarshal(data, &passes) == nil {
			return passes, nil
		}
	}
	if passes, err = s.expand(ctx); err != nil {
		return nil, err
	}
	data, _ := json.Marshal(passes) // Plain data cannot fail.
	if blob, err := s.w.Store.PutBlob(data, ""); err == nil && cacheable {
		if err := s.w.Store.Put(cache.Stage, key, cache.Entry{Blobs: []cache.Blob{blob}}); err != nil {
			slog.Debug("cannot store the preprocessor's passes", "kernel", s.kernel.Name, "error", err)
		}
	}
	return passes, nil
}

func (s *survey) expand(ctx context.Context) ([]toolchain.Pass, error) {
	copies := sandbox.Changes{}
	for i, t := range s.texts {
		copies[t.Path] = marked(t, i)
	}
	passes, err := s.Expand(ctx, copies)
	for i := range passes {
		passes[i].Text = ownWords(passes[i].Text, s.texts)
	}
	return passes, err
}

func (s *survey) read(given toolchain.Pass) *pass {
	p := &pass{host: given.Host, target: given.Target, met: map[syntax.Site]int{}, values: map[syntax.Site]map[string]string{}, expanded: map[syntax.Site][]string{}}
	var code []syntax.Word
	at, first := syntax.Site{}, false
	for words := strings.Split(strings.TrimSuffix(string(given.Text), "\n"), "\n"); len(words) > 0; words = words[1:] {
		if marked, ok := parseMark(words[0], s.texts); ok {
			at, first = marked, !p.passed(marked)
			if first {
				p.met[at] = len(p.order)
			}
			p.order = append(p.order, at)
		} else if name, ok := strings.CutPrefix(words[0], valueMark); ok && slices.Contains(words, endMark) {
			end := slices.Index(words, endMark)
			if first {
				if p.values[at] == nil {
					p.values[at] = map[string]string{}
				}
				p.values[at][name] = strings.Join(words[1:end], " ")
			}
			words = words[end:]
		} else if at.File != nil {
			code, p.expanded[at] = append(code, syntax.Word{Text: words[0], Site: at}), append(p.expanded[at], words[0])
		}
	}
	p.Outline = syntax.NewOutline(code)
	return p
}

// state says which passes read a site.
func (s *survey) state(at syntax.Site) model.LineState {
	state := model.LineInactive
	for _, p := range s.passes {
		if p.passed(at) && !p.host {
			return model.LineActive
		} else if p.passed(at) {
			state = model.LineHostOnly
		}
	}
	return state
}

// reader returns the first pass that reads a site, or nil.
func (s *survey) reader(at syntax.Site) *pass {
	if i := slices.IndexFunc(s.passes, func(p *pass) bool { return p.passed(at) }); i >= 0 {
		return s.passes[i]
	}
	return nil
}

// name is how people know a device's pass.
func (p *pass) name() string { return cmp.Or(p.target, "the device") }

// currentSite finds a site of the baseline in today's file. It reports false for one that the edit removed.
func (s *survey) currentSite(at syntax.Site) (syntax.Site, bool) {
	if s.edit == nil || at.File != s.edit.Before {
		return at, true
	}
	shift := 0
	for _, h := range s.edit.Hunks {
		if at.Token >= h.Removed.End {
			shift = h.Added.End - h.Removed.End
		} else if at.Token >= h.Removed.First {
			return at, false
		}
	}
	return s.edit.After.At(at.Token + shift), true
}

// fact places a sentence at a site.
func (s *survey) fact(at syntax.Site, text string) model.Evidence {
	at, stays := s.currentSite(at)
	if !stays {
		return model.Evidence{File: s.w.Show(at.Path), Text: fmt.Sprintf("%s (line %d before the edit)", text, at.Line())}
	}
	return model.Evidence{File: s.w.Show(at.Path), Line: at.Line(), Text: text}
}

// where names a site within a sentence.
func (s *survey) where(at syntax.Site) string {
	if _, stays := s.currentSite(at); !stays {
		return fmt.Sprintf("the old line %d of %s", at.Line(), s.w.Show(at.Path))
	}
	return s.fact(at, "").Place()
}
