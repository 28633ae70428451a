package nvcc

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// hostSide is what the host compiler is about to be given. key covers all of it but the device code and the line numbers.
type hostSide struct {
	key, lines digest.Sum
	fatbin     *embedded
}

// keptObject is what the host compiler made of a host side.
type keptObject struct {
	Object []byte // with no device code
	Log    []byte
	// Lines is hostSide.lines if Log names lines.
	Lines digest.Sum
	// Sources holds excerpts of those that the compiler opened, which no record of a stage covers.
	Sources map[string]digest.Sum
}

// runHostCompiler compiles the host side, unless it has an object of the same one. The new device code then goes into that.
func (s *session) runHostCompiler(ctx context.Context, st step) (*toolchain.Outcome, error) {
	side, known := s.readHostSide(st)
	if !known {
		return s.run(ctx, st)
	}
	var k keptObject
	if data, ok := s.build.Memo.Recall(side.key); ok && decode(data, &k) && k.holds(side) {
		if object, ok := replaceSection(k.Object, side.fatbin.section, nil, side.fatbin.data); ok {
			slog.Debug("the host side is unchanged", "source", s.job.Source)
			s.build.Show(k.Log)
			return &toolchain.Outcome{Stderr: k.Log}, os.WriteFile(st.output(), object, 0o666)
		}
	}
	start := time.Now()
	out, err := s.run(ctx, st)
	if err == nil && out.Exit.OK() {
		if k, ok := s.keepObject(st, side, out, start); ok {
			s.build.Memo.Remember(side.key, encode(k), out.Run)
		}
	}
	return out, err
}

// readHostSide fails where the object may depend on more than the key would cover.
func (s *session) readHostSide(st step) (*hostSide, bool) {
	var source, stub, fatbin string
	for _, earlier := range s.plan.steps {
		if earlier.role == hostFront {
			source, stub = earlier.after(generatedFlag), filepath.Join(s.build.Scratch, earlier.after(stubFlag))
		}
		for _, word := range earlier.words {
			if path, ok := strings.CutPrefix(word, "--embedded-fatbin="); ok {
				fatbin = path
			}
		}
	}
	if s.readsSources || slices.ContainsFunc(st.words, func(w string) bool { return strings.HasSuffix(w, "=native") }) {
		return nil, false
	}
	var texts [3][]byte
	for i, path := range []string{source, stub, fatbin} {
		var err error
		if texts[i], err = os.ReadFile(path); err != nil {
			return nil, false
		}
	}
	data, known := parseEmbedded(texts[2])
	if !known {
		return nil, false
	}
	texts[1], texts[2] = steadyStub(texts[1]), slices.Concat(data.before, data.after)
	debug := slices.ContainsFunc(st.words, writesPositions)
	// Debug information describes even these files, so the compiler must see them as they are hashed.
	if debug && (os.WriteFile(stub, texts[1], 0o600) != nil || os.WriteFile(fatbin, data.steady(), 0o600) != nil) {
		return nil, false
	}
	var text hostText
	for _, file := range texts {
		text.add(bytes.ReplaceAll(file, []byte(stemOf(source)), nil))
	}
	side := &hostSide{lines: text.lines.Sum(), fatbin: data}
	fields := append(s.describeStep("host object 1", st, stemOf(source)), text.code.Sum().String())
	if debug || s.showsLines(st, texts[0]) {
		fields = append(fields, side.lines.String())
	}
	side.key = digest.OfFields(fields...)
	return side, true
}

// showsLines reports whether line numbers can reach an object that has no debug information.
func (s *session) showsLines(st step, text []byte) bool {
	return s.plan.has(func(w string) bool { return w == "--clang" }) || // It spells a lambda's type with its line.
		slices.ContainsFunc(st.words, func(w string) bool {
			return strings.HasPrefix(w, "@") || strings.HasPrefix(w, "-") && (strings.Contains(w, "profile") || strings.Contains(w, "coverage"))
		}) ||
		bytes.Contains(text, []byte("__builtin_LINE")) || bytes.Contains(text, []byte("__builtin_source_location"))
}

// keepObject fails for a run that a later one with the same host side might not repeat.
func (s *session) keepObject(st step, side *hostSide, out *toolchain.Outcome, start time.Time) (k keptObject, ok bool) {
	object, _ := os.ReadFile(st.output())
	object, ok = replaceSection(object, side.fatbin.section, side.fatbin.data, nil)
	// The log may not speak of temporary files. Debug information that no flag of the plan asked for comes from a wrapper.
	if !ok || len(out.Stdout) > 0 || bytes.Contains(out.Stderr, []byte(temporaryPrefix)) || bytes.Contains(out.Stderr, []byte(s.build.Scratch)) ||
		!slices.ContainsFunc(st.words, writesPositions) && bytes.Contains(object, []byte("debug_line\x00")) {
		return k, false
	}
	k = keptObject{Object: object, Log: out.Stderr, Sources: map[string]digest.Sum{}}
	if len(k.Log) > 0 {
		k.Lines = side.lines
	}
	for _, path := range s.sources {
		if out.Run.Paths[path]&ptrace.Read == 0 {
			continue
		}
		k.Sources[path] = k.excerpt(path)
		if info, err := os.Stat(path); err != nil || info.ModTime().After(start) {
			return k, false
		}
	}
	return k, true
}

func (k *keptObject) holds(side *hostSide) bool {
	for path, sum := range k.Sources {
		if k.excerpt(path) != sum {
			return false
		}
	}
	return k.Lines.IsZero() || k.Lines == side.lines
}

// excerpt hashes the lines of a source that the log may quote, or all of a source that it does not name.
func (k *keptObject) excerpt(path string) digest.Sum {
	text, _ := os.ReadFile(path) // The record notices one that has gone.
	if !bytes.Contains(k.Log, []byte(filepath.Base(path)+":")) {
		return digest.Of(text)
	}
	var quoted digest.Stream
	lines := bytes.Split(text, []byte("\n"))
	for _, match := range regexp.MustCompile(regexp.QuoteMeta(filepath.Base(path))+`:(\d+)|(\d+) \|`).FindAllSubmatch(k.Log, -1) {
		if n, _ := strconv.Atoi(string(match[1]) + string(match[2])); 0 < n && n <= len(lines) {
			quoted.Bytes(lines[n-1])
		}
	}
	return quoted.Sum()
}
