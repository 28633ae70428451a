package ui

import (
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

// The browser tests in web see what a real loop gives on any machine. These states need more than that.
func TestRareStatesAreShown(t *testing.T) {
	snapshot := &model.Snapshot{
		Setup: &model.Setup{Devices: []model.Device{{Name: "H100", Driver: "580"}}, Polling: true, PollReason: "it is on NFS"},
		Saves: []*model.Save{{Number: 1, Files: []string{"a.cu"}}},
		Kernels: []*model.Kernel{
			{Name: "a.cu", State: model.Compiling, Early: model.Preview, Usual: 4 * time.Second, Diagnostics: []model.Diagnostic{{Severity: model.Error, Message: "early news"}}},
			{Name: "b.cu", State: model.Fresh, Where: "node17"},
		},
		Generators: []model.Generator{{Command: "python3 gen.py", State: model.Drifted, Reason: "api.h changed"}},
		Findings:   []model.Finding{{Path: "jit/a.so", Kernel: "a.cu", Verdict: model.AuditStale, Fix: "delete `jit/a.so`"}},
		Notices:    []model.Notice{{Problem: true, File: "kdev.toml", Line: 4, Text: "unknown key"}},
	}
	p := view.NewPage(snapshot, view.Tally{}, noFiles{})
	snapshot.Kernels[0].Started = p.Now.Add(-1500 * time.Millisecond)
	home := view.NewKernels(p, view.Address{})
	home.Problem = view.FirstProblem(snapshot)
	for content, wants := range map[view.Content][]string{
		home: {"H100", "early news", ">preview<", "1.5 / 4.0 s", "node17", "gen.py", "api.h changed", "<code>jit/a.so</code>", "kdev.toml:4"},
		&view.Kernel{Kernel: snapshot.Kernels[0]}:                    {">preview<", "jit/a.so"},
		&view.Kernel{Kernel: snapshot.Kernels[1]}:                    {"node17"},
		&view.Cache{Misses: []view.Miss{{Reason: "-O3 became -O2"}}}: {"jit/a.so", "-O3 became -O2"},
		&view.Health{GraphProblems: []string{"a.h cannot be read"}}:  {"driver 580", "it is on NFS", "drifted", "a.h cannot be read"},
	} {
		var html strings.Builder
		if p.Content = content; Document(p).Render(t.Context(), &html) != nil {
			t.Fatalf("%T does not render", content)
		}
		for _, want := range wants {
			if !strings.Contains(html.String(), want) {
				t.Errorf("%T lacks %q", content, want)
			}
		}
	}
}

type noFiles struct{}

func (noFiles) Viewable(string) bool { return false }

func (noFiles) InProject(string) bool { return false }
