package view

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

func pageOf(kernels ...*model.Kernel) *Page {
	return NewPage(&model.Snapshot{Root: "/my café", Kernels: kernels, Setup: &model.Setup{Jobs: 2}}, Tally{}, someFiles{"a.h": true, "gen.py": false})
}

// someFiles says of each of a project's files whether it has a view.
type someFiles map[string]bool

func (f someFiles) Viewable(file string) bool { return f[file] }

func (f someFiles) InProject(file string) bool {
	_, found := f[file]
	return found
}

func addressOf(path Path, query string) Address {
	values, _ := url.ParseQuery(query)
	return Address{path, values}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestHighlightReadsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "#if A /* x\ny */\n\n__global__ void f() { g(\"if\", 1); }\n"
	want := []Line{
		{1, []Span{{Directive, "#"}, {Directive, "if"}, {Plain, " A "}, {Comment, "/* x"}}},
		{2, []Span{{Comment, "y */"}}},
		{3, nil},
		{4, []Span{{Keyword, "__global__"}, {Plain, " "}, {Keyword, "void"}, {Plain, " f() { g("}, {Literal, `"if"`}, {Plain, ", "}, {Literal, "1"}, {Plain, "); }"}}},
	}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\xef\xbb\xbf" + clean, "no last newline": strings.TrimSuffix(clean, "\n"),
	} {
		expect(t, name, Highlight([]byte(text)), want)
	}
	expect(t, "Latin-1", Highlight([]byte("// caf\xe9")), []Line{{1, []Span{{Comment, "// caf\uFFFD"}}}})
	expect(t, "empty", len(Highlight(nil)), 0)
}

func TestEditorLinks(t *testing.T) {
	for editor, want := range map[string]string{
		"":    "vscode://file/my%20caf%C3%A9/a%26b.cu:3:1",
		"zed": "zed://file/my%20caf%C3%A9/a%26b.cu:3:1",
		"vscode://vscode-remote/ssh-remote+gpu{path}:{line}": "vscode://vscode-remote/ssh-remote+gpu/my%20caf%C3%A9/a%26b.cu:3",
		"idea://open?file={path}&line={line}":                "idea://open?file=/my%20caf%C3%A9/a%26b.cu&line=3",
		"JavaScript:alert(1)":                                "vscode://file/my%20caf%C3%A9/a%26b.cu:3:1",
	} {
		p := pageOf()
		p.Setup.Editor = editor
		expect(t, editor, p.Place("a&b.cu", 3, 0).Editor, want)
	}
}

func TestALogKeepsItsEnd(t *testing.T) {
	lines := func(text string, n int) []LogLine { return NewLog("k", model.Log{Text: []byte(text)}, n).Lines }
	expect(t, "empty", lines("", 2), nil)
	expect(t, "short", lines("a\r\nb\nx.cu(1): error: c", 2), []LogLine{{3, "b", ""}, {5, "x.cu(1): error: c", model.Error}})
	long := strings.Repeat("x", 2*maxLogBytes)
	expect(t, "past the bound", lines(long+"\nend\n", 9), []LogLine{{len(long) + 1, "end", ""}})
	expect(t, "one long line", len(lines(long+"\n", 9)[0].Text), maxLogBytes-1)
}

func TestTheTable(t *testing.T) {
	p := pageOf(
		&model.Kernel{Name: "a.cu[T=1]", Source: "a.cu", State: model.Stale, Usual: time.Second},
		&model.Kernel{Name: "a.cu[T=2]", Source: "a.cu", State: model.Fresh, Save: 2},
		&model.Kernel{Name: "b.cu", Source: "b.cu", State: model.Fresh, Pinned: true, Functions: []model.Delta{{Function: model.Function{Name: "Gemm()", Registers: 9}}}},
		&model.Kernel{Name: "c.cu", Source: "c.cu", State: model.Failed},
	)
	for query, want := range map[string]string{
		"":               "c.cu | b.cu | a.cu[T=2] a.cu[T=1]",
		"sort=name":      "a.cu[T=1] a.cu[T=2] | b.cu | c.cu",
		"sort=state":     "c.cu | a.cu[T=1] a.cu[T=2] | b.cu",
		"sort=registers": "b.cu | a.cu[T=1] a.cu[T=2] | c.cu",
		"sort=time":      "a.cu[T=1] a.cu[T=2] | b.cu | c.cu",
		"state=fresh":    "b.cu | a.cu[T=2]",
		"q=gemm":         "b.cu",
		"q=t%3D1+A.CU":   "a.cu[T=1]",
		"rows=1":         "c.cu",
		"rows=-1&q=c.cu": "c.cu",
	} {
		var groups []string
		for _, g := range NewKernels(p, addressOf(KernelsPath, query)).Groups {
			var names []string
			for _, k := range g.Kernels {
				names = append(names, k.Name)
			}
			groups = append(groups, strings.Join(names, " "))
		}
		expect(t, query, strings.Join(groups, " | "), want)
	}
	for query, want := range map[string]string{"": "/api/rebuild", "q=a.cu": "/api/rebuild?kernel=a.cu%5BT%3D1%5D", "q=b.cu": ""} {
		expect(t, "build the stale of "+query, NewKernels(p, addressOf(KernelsPath, query)).BuildStale(p).Post, want)
	}
}

func TestDelivery(t *testing.T) {
	save := &model.Save{Files: []string{"a.cu"}, Effect: model.ChangedCode, Kernels: []model.Reached{{Name: "a.cu"}}}
	p := pageOf(&model.Kernel{Name: "a.cu"})
	expect(t, "with nothing known", p.Delivery(save).Mark, Unknown)
	p.Kernels[0].Published = "out/a.cubin"
	p.Findings = []model.Finding{{Kernel: "other.cu", Path: "other.so", Verdict: model.AuditStale}}
	expect(t, "published", p.Delivery(save), Status{Good, "Published out/a.cubin"})
	p.Findings = []model.Finding{{Kernel: "a.cu", Path: "new.so", Verdict: model.AuditCurrent}, {Kernel: "a.cu", Path: "a.so", Verdict: model.AuditStale}}
	expect(t, "one stale file of two", p.Delivery(save), Status{Warning, "Your program does not have it: it loads the old a.so"})
}

func TestTheGraphFoldsFansAndKeepsFailuresInSight(t *testing.T) {
	root := &Tree{Node: Node{Name: "common.h"}}
	var kernels []*model.Kernel
	for i := range 5000 {
		kernels = append(kernels, &model.Kernel{Name: fmt.Sprintf("k%04d.cu", i), State: model.Fresh})
		kernels[i].Source = kernels[i].Name
		root.Child(Node{Name: fmt.Sprintf("h%02d.h", i/100)}).Child(Node{kernels[i].Name, true})
	}
	kernels[4321].State = model.Failed
	draw := func(a Address) []*Box {
		return (&Graph{Picker: Picker{Address: a}, Tree: Answer[*Tree]{Value: root}}).Picture(pageOf(kernels...)).Boxes
	}
	boxes := draw(GraphPath.OfFile("common.h"))
	for i, label := range []string{"common.h", "h43.h", "k4321.cu"} {
		expect(t, "the first row", Status{boxes[i].Mark, boxes[i].Label}, Status{Bad, label})
	}
	for i, a := range boxes {
		for _, b := range boxes[:i] {
			if a.Y == b.Y && a.X < b.X+b.Width {
				t.Errorf("%s overlaps %s", a.Label, b.Label)
			}
		}
	}
	fold := boxes[len(boxes)-1]
	expect(t, "the last fold", fold.Label, "42 more, to 4200 kernels")
	if opened := draw(fold.Address); len(boxes) > 2*maxBoxes || opened[len(opened)-2].Label != "h49.h" {
		t.Errorf("%d boxes, and with the fold opened, the last file is %s", len(boxes), opened[len(opened)-2].Label)
	}
}

func TestALongFileIsShownInWindows(t *testing.T) {
	text := Answer[[]Line]{Value: Highlight([]byte(strings.Repeat("x\n", 9000)))}
	for query, want := range map[string][4]int{"": {0, 1, 4000, 4001}, "from=4001": {1, 4001, 4000, 8001}, "from=99999": {4001, 8001, 1000, 0}} {
		w := (&File{Address: addressOf(FilePath, query), Text: text}).Window()
		expect(t, query, [4]int{w.Before, w.Rows[0].Number, len(w.Rows), w.After}, want)
	}
	expect(t, "a link to a late line", pageOf().Place("a.h", 8500, 0).View, "/file?file=a.h&from=8001#L8500")
}

func TestWords(t *testing.T) {
	expect(t, "a template", FunctionName("void ns::f<void (*)(int), 2>(float*, void (*)())"), "ns::f<void (*)(int), 2>")
	expect(t, "extern C", FunctionName("softmax"), "softmax")
	moved := model.Delta{Function: model.Function{Spills: 1024, Occupancy: 0.5}, Before: &model.Function{Occupancy: 0.25}}
	expect(t, "spills", Spills.Measure(moved), Measure{"0", "1,024 B", Worse})
	expect(t, "occupancy", Occupancy.Measure(moved), Measure{"25", "50%", Better})
	p := pageOf(&model.Kernel{Name: "a", Usual: 4 * time.Second}, &model.Kernel{Name: "b", Usual: 8 * time.Second}, &model.Kernel{Name: "c"})
	expect(t, "reach", NewReach(p, []string{"a", "b", "c"}).Cost(p), "about 9.0 s with 2 jobs, judging by the 2 that compiled")
}

func TestNamesTellFunctionsAndFilesApart(t *testing.T) {
	var deltas []model.Delta
	const wide = "void lib::gemm<lib::Config<float, lib::RowMajor, lib::Epilogue<float, 4>, lib::Shape<%d, 64>>>(float*)"
	for _, name := range []string{fmt.Sprintf(wide, 128), fmt.Sprintf(wide, 256), "f(float*)", "f(int*)", "a::g()", "b::g()"} {
		deltas = append(deltas, model.Delta{Function: model.Function{Name: name}})
	}
	seen := map[string]bool{}
	for _, d := range deltas {
		name := namesOf(deltas).Of(d)
		if seen[name] || len(name) > 50 {
			t.Errorf("%s is called %s", d.Name, name)
		}
		seen[name] = true
	}
	expect(t, "paths", shortPaths([]string{"a/x/util.h", "b/x/util.h", "c/util.h", "util.h", "c/k.cu", "c/k.cu"}),
		map[string]string{"a/x/util.h": "a/x/util.h", "b/x/util.h": "b/x/util.h", "c/util.h": "c/util.h", "util.h": "util.h", "c/k.cu": "k.cu"})
}

func TestOneMistakeAtTwoLinesIsOneProblem(t *testing.T) {
	failing := func(file string, line int) *model.Kernel {
		return &model.Kernel{State: model.Failed, Save: 1, Diagnostics: []model.Diagnostic{{File: file, Line: line, Severity: model.Error}}}
	}
	problem := FirstProblem(pageOf(failing("a.h", 4), failing("a.h", 3), failing("a.h", 3), failing("b.h", 4)).Snapshot)
	expect(t, "kernels, other lines and other errors", []int{len(problem.Kernels), len(problem.Elsewhere), problem.Others}, []int{3, 1, 1})
}

func TestLinksLeadSomewhere(t *testing.T) {
	p := pageOf(&model.Kernel{Name: "k.cu[T=1]"})
	var links []string
	for _, phrase := range p.Linked("gen.py changed a.h:3, e.g. for k.cu[T=1].") {
		if phrase.Link != "" {
			links = append(links, phrase.Link)
		}
	}
	expect(t, "links", links, []string{"vscode://file/my%20caf%C3%A9/gen.py:1:1", "/file?file=a.h#L3", "/kernel?kernel=k.cu%5BT%3D1%5D"})
	expect(t, "a file without a view", p.Place("gen.py", 1, 0).View, "")
}

func TestTheStoryOfASave(t *testing.T) {
	save := &model.Save{Number: 1, Effect: model.ChangedCode, Kernels: []model.Reached{{Name: "a.cu", Effect: model.ChangedCode}}}
	p := pageOf(&model.Kernel{Name: "a.cu"})
	p.Saves = []*model.Save{save}
	marks := func() (all []Mark) {
		for _, outcome := range p.SaveOutcomes(save) {
			all = append(all, outcome.Mark)
		}
		return append(all, p.Delivery(save).Mark)
	}
	expect(t, "with nothing observed", marks(), []Mark{Unknown, Unknown})
	p.Timings = map[int][]model.Timing{1: {{Verdict: model.Faster, Outputs: model.Identical}}}
	p.Processes = []model.Process{{Running: true, Functions: []model.Launched{{Kernel: "a.cu", Verdict: model.CodeSwapped}}}}
	expect(t, "faster and swapped", marks(), []Mark{Good, Good, ""})
	p.Processes[0].Functions[0].Verdict = model.CodeStale
	expect(t, "old code comes first", marks(), []Mark{Warning, Good, ""})
}

func TestCodeIsLinkedToItsSource(t *testing.T) {
	at := func(file string, line int) model.SourcePlace { return model.SourcePlace{File: file, Line: line} }
	text := NewCodeText(&model.BuildCode{
		Sources: map[string][]byte{"a.h": []byte("x\n"), "k.cu": []byte(strings.Repeat("y\n", 20))},
		Listings: []model.CodeListing{{Name: "k()", Lines: []model.CodeLine{
			{Text: "NOP"}, {Text: "FADD R0", From: []model.SourcePlace{at("a.h", 1), at("k.cu", 10)}},
		}}},
	})
	inlined := text.Listings[0].Runs[0].Lines[1]
	expect(t, "the instruction", fmt.Sprint(inlined.Links, " ", inlined.Band, " ", inlined.Place), "f0-1 f1-10 1 a.h:1")
	var runs []string
	for _, pane := range text.Sources {
		for _, run := range pane.Runs {
			runs = append(runs, fmt.Sprint(pane.Title, " ", len(run.Lines), " ", run.Folded))
		}
	}
	expect(t, "the sources", strings.Join(runs, ", "), "k.cu 5 true, k.cu 9 false, k.cu 6 true, a.h 1 false")
}
