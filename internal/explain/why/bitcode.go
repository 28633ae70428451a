package why

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// dropUntouched drops the entry points of OpenCL bitcode that use nothing which changed. Their hashes
// cannot tell, since they cover every helper in the file. In doubt, it drops none.
func (x *experiment) dropUntouched(ctx context.Context, deltas []model.Delta, before, after *sandbox.Result) []model.Delta {
	var texts [2]map[string]string
	for i, t := range []*sandbox.Result{before, after} {
		listings, err := gpubin.Disassemble(ctx, t.Artifact, sandbox.ListingOptions(x.kernel))
		if err != nil {
			slog.Debug("cannot list bitcode", "kernel", x.kernel.Name, "error", err)
			return deltas
		}
		texts[i] = definitions(listings)
	}
	changed := func(name string) bool { return texts[0][name] != texts[1][name] }
	// A listing leaves out what concerns the whole module, so one with no difference at all proves nothing.
	explained := len(texts[0]) != len(texts[1])
	for name := range texts[1] {
		explained = explained || changed(name)
	}
	if !explained {
		return deltas
	}
	mention := regexp.MustCompile(`[@%][A-Za-z_.$"][\w.$"-]*`)
	return slices.DeleteFunc(deltas, func(d model.Delta) bool {
		used := []string{"@" + d.Symbol}
		for i := 0; i < len(used); i++ {
			if changed(used[i]) {
				return false
			}
			for _, name := range mention.FindAllString(texts[1][used[i]], -1) {
				if texts[1][name] != "" {
					used = lists.AppendNew(used, name)
				}
			}
		}
		return texts[1][used[0]] != ""
	})
}

// definitions gives the text of each function, variable and type of LLVM IR, by its name with the sigil.
func definitions(listings []gpubin.Listing) map[string]string {
	texts := map[string]string{}
	for _, listing := range listings {
		if slices.ContainsFunc(listing.Lines, func(line string) bool { return strings.HasPrefix(line, "define ") }) {
			texts["@"+listing.Symbol] = strings.Join(listing.Lines, "\n")
			continue
		}
		for _, line := range listing.Lines {
			if name, _, defines := strings.Cut(line, " = "); defines {
				texts[name] = line
			}
		}
	}
	return texts
}
