package preview

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// DevicePass compares the binaries that a running compile has made so far with the kernel's last build.
func DevicePass(ws *workspace.Workspace, k *project.Kernel, binaries []string) (functions []model.Delta, known bool) {
	var now gpubin.Binary
	for _, path := range binaries {
		code, err := gpubin.ReadFile(path)
		if err != nil {
			return nil, false
		}
		now.Functions = append(now.Functions, code.Functions...)
	}
	return compare(k, lastCode(ws, k), &now)
}

// lastCode is the machine code of the kernel's last build, or nil.
func lastCode(ws *workspace.Workspace, k *project.Kernel) *gpubin.Binary {
	code, _ := ws.Results().Code(k, ws.History.Kernel(k.Name).Last())
	return code
}

// compare does not call unfinished code the same, if a change could be in code that it exports or in a part still to come.
func compare(k *project.Kernel, last, now *gpubin.Binary) (functions []model.Delta, known bool) {
	functions = gpubin.Compare(last, now)
	changed := slices.ContainsFunc(functions, func(d model.Delta) bool { return d.Change != model.Same })
	return functions, changed || !k.Job.Relocatable && gpubin.Covers(now, last)
}
