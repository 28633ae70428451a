package main

import (
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
)

func TestTheDiagramMatchesTheImports(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Packages")
	rows := map[string]int{}
	for row, line := range strings.Split(strings.Split(section, "```")[1], "\n") {
		for name := range strings.FieldsSeq(line) {
			rows[name] = row
		}
	}
	entryOf := func(pkg string) string {
		for name := pkg; name != "."; name = path.Dir(name) {
			for _, entry := range []string{name, path.Dir(name) + "/*"} {
				if rows[entry] > 0 {
					return entry
				}
			}
		}
		t.Fatalf("the diagram lacks %s", pkg)
		return ""
	}
	const module = "github.com/kdev-tools/kdev/"
	list, err := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(list), module+"internal/", module)) {
		pkg, isOurs := strings.CutPrefix(strings.Fields(line)[0], module)
		for _, imported := range strings.Fields(line)[1:] {
			if imported, ours := strings.CutPrefix(imported, module); ours && isOurs {
				if from, to := entryOf(pkg), entryOf(imported); from != to && rows[to] <= rows[from] {
					t.Errorf("%s imports %s, which the diagram does not have below it", pkg, imported)
				}
			}
		}
	}
}
