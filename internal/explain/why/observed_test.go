package why

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

func TestOneLaunchOfTheNewCodeDoesNotSpeakForTheRest(t *testing.T) {
	changed := []model.Delta{{Function: model.Function{Symbol: "f"}, Change: model.Changed}}
	process := func(running bool, verdict model.CodeVerdict) model.Process {
		return model.Process{Running: running, Functions: []model.Launched{{Name: "f", Symbol: "f", Launches: 1, Verdict: verdict}}}
	}
	for name, c := range map[string]struct {
		byFiles, want model.Verdict
		processes     []model.Process
		loaded        bool
	}{
		"one process":                   {model.WhyEffective, model.WhyEffective, []model.Process{process(false, model.CodeCurrent)}, true},
		"another is unknown":            {model.WhyEffective, model.WhyEffective, []model.Process{process(true, model.CodeSwapped), process(true, model.CodeUnknown)}, false},
		"it only looked old":            {model.WhyStaleProcess, model.WhyEffective, []model.Process{process(true, model.CodeCurrent)}, true},
		"it ended, and an old one runs": {model.WhyStaleProcess, model.WhyStaleProcess, []model.Process{process(false, model.CodeCurrent)}, false},
	} {
		f := model.Explanation{Verdict: c.byFiles}
		if applyLaunches(&f, func(string) bool { return true }, changed, c.processes); f.Verdict != c.want || f.Loaded != c.loaded {
			t.Errorf("%s: got %s, loaded %t", name, f.Verdict, f.Loaded)
		}
	}
}

func TestADamagedBinaryIsNeitherOldNorNew(t *testing.T) {
	w := openProject(t, map[string]string{"k.cubin": "\x7fELF"})
	if v := (version{code: &gpubin.Binary{}}); v.matches(w.Abs("k.cubin")) || v.differs(w.Abs("k.cubin")) {
		t.Error("it was compared")
	}
}
