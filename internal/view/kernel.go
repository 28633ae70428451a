package view

import (
	"slices"
	"strconv"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Kernel is the view of one kernel.
type Kernel struct {
	*model.Kernel
	Address  Address
	Bundle   bool               // its Source is then no file
	Messages []model.Diagnostic // parsed from the log so far, while it compiles
	Log      Answer[*Log]
	Past     Answer[*Past]
	Pair     Pair // the builds that Functions and Assembly compare
	Includes Answer[*Includes]
	Times    []model.TimeSeries
	Diff     Answer[*model.BuildDiff]
}

func (v *Kernel) heading() (Path, string) { return KernelsPath, Base(v.Name) }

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

// FunctionRow is a function with its name in short, and the address of its code.
type FunctionRow struct {
	model.Delta
	Label string
	Code  Address // has no Path if there is none to show
}

// ShowsEarly reports whether the functions are those of the compile under way.
func (v *Kernel) ShowsEarly() bool { return v.Early != "" && len(v.Functions) > 0 && !v.Pair.Chosen }

// FunctionRows lists the functions, those that differ first.
func (v *Kernel) FunctionRows() Few[FunctionRow] {
	deltas := v.Pair.Functions()
	if v.ShowsEarly() {
		deltas = slices.Clone(v.Functions)
	}
	slices.SortStableFunc(deltas, func(a, b model.Delta) int { return lists.TrueFirst(a.Change != model.Same, b.Change != model.Same) })
	names, shown := namesOf(deltas), First(deltas, max(v.Address.Number("functions"), 25))
	rows := Few[FunctionRow]{More: shown.More}
	for _, d := range shown.Shown {
		row := FunctionRow{Delta: d, Label: names.Of(d)}
		switch code := CodePath.OfKernel(v.Name).With("function", listingName(d.Symbol, d.Arch)); {
		case v.ShowsEarly():
		case d.Change == model.Removed:
			row.Code = code.WithNumber("build", v.Pair.From.Number)
		default:
			row.Code = code.WithNumber("build", v.Address.Number("to"))
		}
		rows.Shown = append(rows.Shown, row)
	}
	return rows
}

// CodeAddress is that of the source and listing of the later build.
func (v *Kernel) CodeAddress() Address {
	return CodePath.OfKernel(v.Name).WithNumber("build", v.Address.Number("to"))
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
	var codes []*gpubin.Binary
	for _, b := range reversed(v.Past.Value.Newest()) {
		if b.Code != nil {
			codes = append(codes, b.Code)
		}
	}
	return v.Plotted().Plot(d.Function, codes)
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
	Shown   []DiffRow
	Hidden  int // rows past the end
	Address Address
}

// DiffRow is a row of a diff, or a fold that stands for some equal ones.
type DiffRow struct {
	model.DiffRow
	Folded int
	Open   Address // of a fold
}

const diffRowsAtOnce = 400

// Longer is the address that shows more rows.
func (l Listing) Longer() Address { return l.Address.WithNumber("rows", len(l.Shown)+5*diffRowsAtOnce) }

func listingName(symbol, arch string) string { return symbol + "@" + arch }

// Listings returns the functions whose assembly differs, with the rows of one of them.
func (v *Kernel) Listings() []Listing {
	all := make([]Listing, len(v.Diff.Value.Listings))
	chosen := 0
	for i, d := range v.Diff.Value.Listings {
		if listingName(d.Symbol, d.Arch) == v.Address.Query.Get("function") {
			chosen = i
		}
		all[i] = Listing{FunctionDiff: d, Address: v.Address.With("function", listingName(d.Symbol, d.Arch)).With("rows", "").With("open", "")}
	}
	if len(all) > 0 {
		l := &all[chosen]
		l.Chosen, l.Address = true, v.Address.With("function", listingName(l.Symbol, l.Arch))
		rows, opened := foldRows(l.AllRows, l.Address)
		shown := First(rows, max(v.Address.Number("rows"), diffRowsAtOnce)+opened)
		l.Shown, l.Hidden = shown.Shown, shown.More
	}
	return all
}

// foldRows folds each run of equal rows that is far from a change, unless the address opens it. It also counts the rows so opened.
func foldRows(all []model.DiffRow, a Address) (rows []DiffRow, opened int) {
	const context = 3
	far := func(i int) bool {
		return !slices.ContainsFunc(all[max(i-context, 0):min(i+context+1, len(all))], func(r model.DiffRow) bool { return r.Change != model.Same })
	}
	for i := 0; i < len(all); {
		end := i
		for end < len(all) && far(end) {
			end++
		}
		if key := strconv.Itoa(i); end-i > 1 && !slices.Contains(a.Query["open"], key) {
			rows, i = append(rows, DiffRow{Folded: end - i, Open: a.adding("open", key)}), end
			continue
		}
		opened += end - i
		for end = max(end, i+1); i < end; i++ {
			rows = append(rows, DiffRow{DiffRow: all[i]})
		}
	}
	return rows, opened
}

// Findings returns the audit of what the program loads for this kernel.
func (v *Kernel) Findings(p *Page) []model.Finding {
	return lists.Keep(p.Findings, func(f model.Finding) bool { return f.Kernel == v.Name })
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
