package audit

import (
	"bytes"
	"os"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Unlinkable returns, by kernel, the undefined device symbols that no kernel defines.
// It returns none while a relocatable kernel, which might define them, has no current build.
func Unlinkable(w *workspace.Workspace, kernels []*model.Kernel) map[string][]model.Symbol {
	defined := map[string]bool{}
	for _, k := range kernels {
		if k.State != model.Fresh && w.Kernel(k.Name).Job.Relocatable {
			return nil
		}
		for _, symbol := range k.Defined {
			defined[symbol.Mangled] = true
		}
	}
	missing := map[string][]model.Symbol{}
	for _, k := range kernels {
		if symbols := lists.Keep(k.Undefined, func(s model.Symbol) bool { return !defined[s.Mangled] }); len(symbols) > 0 {
			missing[k.Name] = symbols
		}
	}
	return missing
}

// LinkWarning words a symbol that no kernel defines, at its first mention in the kernel's source.
func LinkWarning(w *workspace.Workspace, k *model.Kernel, symbol model.Symbol) model.Diagnostic {
	d := model.Diagnostic{Severity: model.Warning}
	d.Message = "no relocatable kernel of the project defines " + symbol.Name + ", so the device link will fail unless a library does"
	text, _ := os.ReadFile(w.Abs(k.Source))
	name, lexer := []byte(gpubin.ShortName(model.Function{Name: symbol.Name, Symbol: symbol.Mangled})), cpp.NewLexer(text)
	for token := lexer.Next(); token.Kind != cpp.EOF && d.Line == 0; token = lexer.Next() {
		if bytes.Equal(token.Raw, name) {
			d.File, d.Line, d.Column = k.Source, token.Line, token.Col
		}
	}
	return d
}
