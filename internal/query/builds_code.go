package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// codeQuery names one function of one build.
type codeQuery struct {
	Build        int
	Symbol, Arch string
	// Link asks for the source line of each instruction. That takes a compile with line tables, of sources that must still be the build's.
	Link bool
}

// code lists a function. The instructions are always those of the stored binary, whatever the line tables' compile gives.
func (b *builds) code(ctx context.Context, q codeQuery) (*model.BuildCode, error) {
	build, stored, err := b.stored(q.Build)
	if err != nil {
		return nil, err
	}
	options := sandbox.ListingOptions(b.kernel)
	options.Only, options.Fallbacks = []string{q.Symbol}, true
	listings, err := gpubin.Disassemble(ctx, stored.Artifact, options)
	if err != nil {
		return nil, err
	}
	code := &model.BuildCode{Sources: map[string][]byte{}}
	for _, l := range listings {
		listing := model.CodeListing{Name: l.Name, Symbol: l.Symbol, Arch: l.Arch}
		for _, text := range l.Lines {
			listing.Lines = append(listing.Lines, model.CodeLine{Text: text})
		}
		switch {
		case l.Arch != q.Arch:
		case l.Symbol == q.Symbol:
			code.Listings = slices.Insert(code.Listings, 0, listing)
		default:
			code.Listings = append(code.Listings, listing)
		}
	}
	inputs, _ := b.ws.History.Inputs(build.Inputs) // Without them there is only the listing.
	wanted := map[string]bool{filesys.Real(b.kernel.Job.Source): true}
	if q.Link {
		if err := b.link(ctx, code, build, options); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			code.Notes = append(code.Notes, "The lines are not linked: "+b.ws.Explain(err))
		}
	}
	for _, listing := range code.Listings {
		for i := range listing.Lines {
			line := &listing.Lines[i]
			line.From = slices.DeleteFunc(line.From, func(at model.SourcePlace) bool { return at.Line == 0 || inputs.Sources[at.File].Sum.IsZero() })
			for j, at := range line.From {
				wanted[at.File], line.From[j].File = true, b.ws.Show(at.File)
			}
		}
	}
	for path := range wanted {
		if text, err := b.ws.History.Text(inputs.Sources[path]); err == nil {
			code.Sources[b.ws.Show(path)] = text
		}
	}
	return code, nil
}

// link gives each instruction the places of its counterpart in a compile with line tables.
func (b *builds) link(ctx context.Context, code *model.BuildCode, build *history.Build, options gpubin.ListingOptions) error {
	files, _ := b.ws.Graph.Files(b.kernel.Name)
	box, err := sandbox.Open(ctx, b.ws, b.kernel, files)
	if err != nil {
		return err
	}
	defer box.Close()
	placed, err := box.PlacedListings(ctx, options)
	if err != nil {
		return err
	}
	if _, holds := b.ws.Builder().Holds(b.ws.Engine.NewChecker(), b.kernel, build.Inputs); !holds {
		return fmt.Errorf("the sources have changed since build %d", build.Number)
	}
	unmatched := 0
	for _, listing := range code.Listings {
		for _, other := range placed {
			if other.Symbol == listing.Symbol && other.Arch == listing.Arch {
				unmatched += copyPlaces(listing.Lines, other.Lines)
				break
			}
		}
	}
	if unmatched > 0 {
		code.Notes = append(code.Notes, "With line tables the compiler gives other code in "+model.Plural(unmatched, "line")+", so links near those may be missing.")
	}
	return nil
}

// numbers are left out of a comparison of lines, since line tables may renumber registers and ids.
var numbers = lazyregexp.New(`\d+`)

// copyPlaces aligns two listings of one function. It returns how many lines of placed have no counterpart.
func copyPlaces(lines, placed []model.CodeLine) (unmatched int) {
	shapes := func(lines []model.CodeLine) (texts []string) {
		for _, line := range lines {
			texts = append(texts, numbers.Get().ReplaceAllString(strings.TrimSpace(line.Text), ""))
		}
		return texts
	}
	i, j := 0, 0
	for _, hunk := range append(lcs.DiffLines(shapes(lines), shapes(placed)), lcs.Diff{Start: len(lines)}) {
		for ; i < hunk.Start; i, j = i+1, j+1 {
			lines[i].From = placed[j].From
		}
		i, j, unmatched = hunk.End, hunk.ReplEnd, unmatched+hunk.ReplEnd-hunk.ReplStart
	}
	return unmatched
}
