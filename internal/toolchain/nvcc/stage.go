package nvcc

import (
	"bytes"
	"context"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	moduleIDFlag  = "--module_id_file_name"
	stubFlag      = "--stub_file_name"
	generatedFlag = "--gen_c_file_name"
	// temporaryPrefix starts the name of each file that one step leaves for another.
	temporaryPrefix = "tmpxft_"
)

// stage is a run of cicc or ptxas whose outputs can be kept.
type stage struct {
	step
	key     digest.Sum
	outputs []string
	// stem starts the names of this run's temporary files. The stub spells one of them.
	stem string
}

// runStage runs cicc or ptxas, unless it has seen the same input with the same options.
// A run that printed anything is not kept, since its messages name lines.
func (s *session) runStage(ctx context.Context, st step) (*toolchain.Outcome, error) {
	stage, keepable := s.stageOf(st)
	if !keepable {
		return s.run(ctx, st)
	}
	if data, ok := s.build.Memo.Recall(stage.key); ok && stage.unpack(data) {
		return &toolchain.Outcome{}, nil
	}
	out, err := s.run(ctx, st)
	if err == nil && out.Exit.OK() && len(out.Stdout)+len(out.Stderr) == 0 {
		if data, ok := stage.pack(); ok {
			s.build.Memo.Remember(stage.key, data, out.Run)
		}
	}
	return out, err
}

// stageOf fails for a step that names a temporary file whose part kdev does not know.
func (s *session) stageOf(st step) (*stage, bool) {
	at := slices.Index(st.words, "-o")
	if at < 1 || st.role == toPTX && s.readsSources {
		return nil, false
	}
	source := st.words[at-1]
	inputs, outputs := []string{source}, []string{st.output(), st.after("-olto"), st.after(stubFlag)}
	id := st.after(moduleIDFlag)
	if slices.Contains(st.words, generateID) {
		outputs = append(outputs, id)
	} else if id != "" {
		inputs = append(inputs, id)
	}
	known := slices.Concat(inputs, outputs, []string{st.after(generatedFlag), st.after("--gen_device_file_name")})
	if slices.ContainsFunc(st.words, func(w string) bool { return strings.Contains(w, s.build.Scratch) && !slices.Contains(known, w) }) {
		return nil, false
	}
	stem := stemOf(source)
	fields := s.describeStep("stage", st, stem)
	for _, path := range inputs {
		sum, err := s.sumOf(path)
		if err != nil {
			return nil, false
		}
		fields = append(fields, sum.String())
	}
	outputs = slices.DeleteFunc(outputs, func(path string) bool { return path == "" })
	return &stage{step: st, key: digest.OfFields(fields...), outputs: outputs, stem: stem}, true
}

// stemOf returns the start of a temporary file's name, which all those of one compile share.
func stemOf(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), "-")
	return stem
}

// describeStep starts a key with all that a step is told, but for the names that differ from run to run.
func (s *session) describeStep(kind string, st step, stem string) []string {
	fields := slices.Concat([]string{kind, s.job.Command.Dir, s.linkedAs()}, toolchain.ChangesTo(s.job.Command.Env, s.plan.env))
	for _, word := range st.words {
		fields = append(fields, strings.NewReplacer(s.build.Scratch, "", stem, "").Replace(word))
	}
	os.Expand(st.line, func(name string) string { // The step's shell does.
		fields = append(fields, environ.Get(s.plan.env, name))
		return ""
	})
	return fields
}

// sumOf hashes a temporary file: by its tokens if it is preprocessed text.
func (s *session) sumOf(path string) (digest.Sum, error) {
	for i, p := range s.passes {
		if s.plan.steps[i].output() == path {
			return p.tokens, nil
		}
	}
	return digest.OfFile(path)
}

// keptStage is what a stage wrote.
type keptStage struct {
	Stem  string
	Files [][]byte
}

func (s *stage) pack() ([]byte, bool) {
	k := keptStage{Stem: s.stem}
	for _, path := range s.outputs {
		file, err := os.ReadFile(path)
		if err != nil {
			return nil, false
		}
		k.Files = append(k.Files, file)
	}
	return encode(k), true
}

func encode[T keptStage | keptObject](value T) []byte {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(value) // These types always encode.
	return data.Bytes()
}

func decode[T keptStage | keptObject](data []byte, value *T) bool {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value) == nil
}

func (s *stage) unpack(data []byte) bool {
	var k keptStage
	if !decode(data, &k) || len(k.Files) != len(s.outputs) {
		return false
	}
	for i, path := range s.outputs {
		if path == s.after(stubFlag) {
			k.Files[i] = bytes.ReplaceAll(k.Files[i], []byte(k.Stem), []byte(s.stem))
		}
		if os.WriteFile(path, k.Files[i], 0o600) != nil {
			return false
		}
	}
	return true
}
