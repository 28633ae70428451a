package view

import (
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// Kernel is the view of one kernel.
type Kernel struct {
	*model.Kernel
	Address  Address
	Bundle   bool               // its Source is then no file
	Messages []model.Diagnostic // parsed from the log so far, while it compiles
	Log      Answer[*Log]
	Past     Answer[*Past]
	Includes Answer[*Includes]
	Times    []model.TimeSeries
	Diff     Answer[*model.BuildDiff]
}

func (v *Kernel) heading() (Path, string) { return KernelsPath, Base(v.Name) }

// Past is a kernel's good builds, oldest first, and the code of those that still have it.
type Past struct {
	Builds []model.Build
	Code   []*gpubin.Binary
}

// Includes is what a kernel reads.
type Includes struct {
	Files      []string // in the project
	Outside    int
	Unresolved []Unresolved
}

// Unresolved is an include that leads nowhere.
type Unresolved struct {
	File string
	Line int
	Name string
}

// FunctionRows lists the functions, those that differ first.
func (v *Kernel) FunctionRows() Few[model.Delta] {
	rows := slices.Clone(v.Functions)
	slices.SortStableFunc(rows, func(a, b model.Delta) int { return trueFirst(a.Change != model.Same, b.Change != model.Same) })
	return First(rows, max(v.Address.Number("functions"), 25))
}

// Plotted is the resource that the plots show.
func (v *Kernel) Plotted() Resource {
	if chosen := Resource(v.Address.Query.Get("plot")); slices.Contains(Resources(), chosen) {
		return chosen
	}
	return RegisterCount
}

// Plot follows a function across the builds.
func (v *Kernel) Plot(d model.Delta) Plot {
	if v.Past.Value == nil {
		return Plot{}
	}
	return v.Plotted().Plot(d.Function, v.Past.Value.Code)
}

// Builds lists the good builds, newest first.
func (v *Kernel) Builds() []model.Build {
	if v.Past.Value == nil {
		return nil
	}
	return reversed(v.Past.Value.Builds)
}

func reversed[T any](all []T) []T {
	all = slices.Clone(all)
	slices.Reverse(all)
	return all
}

// Listing is a function's assembly diff. One that is not chosen has no rows.
type Listing struct {
	model.FunctionDiff
	Chosen  bool
	Hidden  int // rows past the end
	Address Address
}

const diffRowsAtOnce = 400

// Longer is the address that shows more rows.
func (l Listing) Longer() Address { return l.Address.WithNumber("rows", len(l.Rows)+5*diffRowsAtOnce) }

func listingName(symbol, arch string) string { return symbol + "@" + arch }

// Compared names the two sides of a diff.
func Compared(d *model.BuildDiff) string {
	switch {
	case d.From == nil:
		return fmt.Sprintf("build %d", d.To.Number)
	case d.From.Number == 0:
		return fmt.Sprintf("git HEAD → build %d", d.To.Number)
	}
	return fmt.Sprintf("build %d → %d", d.From.Number, d.To.Number)
}

// Listings returns the functions whose assembly differs, with the rows of one of them.
func (v *Kernel) Listings() []Listing {
	all := make([]Listing, len(v.Diff.Value.Listings))
	chosen := 0
	for i, d := range v.Diff.Value.Listings {
		if listingName(d.Symbol, d.Arch) == v.Address.Query.Get("function") {
			chosen = i
		}
		all[i] = Listing{FunctionDiff: d, Address: v.Address.With("function", listingName(d.Symbol, d.Arch)).With("rows", "")}
		all[i].Rows = nil
	}
	if len(all) > 0 {
		rows := First(v.Diff.Value.Listings[chosen].Rows, max(v.Address.Number("rows"), diffRowsAtOnce))
		l := &all[chosen]
		l.Chosen, l.Rows, l.Hidden = true, rows.Shown, rows.More
	}
	return all
}

// Findings returns the audit of what the program loads for this kernel.
func (v *Kernel) Findings(p *Page) []model.Finding {
	return slices.DeleteFunc(slices.Clone(p.Findings), func(f model.Finding) bool { return f.Kernel != v.Name })
}

// AuditMark is a finding's icon.
func AuditMark(verdict model.AuditVerdict) Mark {
	switch verdict {
	case model.AuditStale:
		return Warning
	case model.AuditCurrent:
		return Good
	case model.AuditUnknown:
		return Unknown
	default:
		return Info
	}
}
