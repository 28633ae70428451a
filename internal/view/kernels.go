package view

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// rowsAtOnce bounds the work of an update, in the server and the browser, whatever the project's size.
const rowsAtOnce = 150

// Kernels is the first view: the last save, and the table of kernels.
type Kernels struct {
	Address Address
	Text    string
	State   model.State // "" for all
	Order   Order
	Groups  []Group
	Matches int
	Hidden  int // matches that are past the end of Groups

	Problem *Problem
	Live    []*Log // of the compiles under way that have printed something
}

func (*Kernels) heading() (Path, string) { return KernelsPath, "Kernels" }

// Order is a way to sort the table.
type Order string

// The orders.
const (
	ByRelevance Order = "" // failed, pinned, then the most recently reached
	ByName      Order = "name"
	ByState     Order = "state"
	ByRegisters Order = "registers"
	ByTime      Order = "time"
)

// Group is the variants of one source.
type Group struct {
	Source  string
	Kernels []*model.Kernel
}

// NewKernels filters, sorts and groups kernels as an address asks.
func NewKernels(p *Page, a Address) *Kernels {
	v := &Kernels{Address: a, Text: a.Query.Get("q"), State: model.State(a.Query.Get("state")), Order: Order(a.Query.Get("sort"))}
	words := strings.Fields(strings.ToLower(v.Text))
	matches := lists.Keep(p.Kernels, func(k *model.Kernel) bool {
		return (v.State == "" || k.State == v.State) && !slices.ContainsFunc(words, func(word string) bool { return !mentions(k, word) })
	})
	slices.SortStableFunc(matches, v.Order.compare)
	shown := First(matches, cmp.Or(a.Number("rows"), rowsAtOnce))
	v.Matches, v.Hidden = len(matches), shown.More
	places := map[string]int{}
	for _, k := range shown.Shown {
		i, known := places[k.Source]
		if !known {
			i, v.Groups = len(v.Groups), append(v.Groups, Group{Source: k.Source})
			places[k.Source] = i
		}
		v.Groups[i].Kernels = append(v.Groups[i].Kernels, k)
	}
	return v
}

func mentions(k *model.Kernel, word string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return has(k.Name) || k.Arch == word || string(k.Origin) == word || slices.ContainsFunc(k.Functions, func(d model.Delta) bool { return has(d.Name) })
}

func (o Order) compare(a, b *model.Kernel) int {
	switch o {
	case ByName:
		return 0 // A snapshot is in that order.
	case ByState:
		return cmp.Compare(urgency(a.State), urgency(b.State))
	case ByRegisters:
		return cmp.Compare(Registers(b), Registers(a))
	case ByTime:
		return cmp.Compare(b.Usual, a.Usual)
	default:
		return cmp.Or(lists.TrueFirst(a.State == model.Failed, b.State == model.Failed), lists.TrueFirst(a.Pinned, b.Pinned), cmp.Compare(b.Save, a.Save))
	}
}

func urgency(state model.State) int { return slices.Index(model.States(), state) }

// Sorted is the address with another order. Asking for the present one gives the first again.
func (v *Kernels) Sorted(o Order) Address {
	if o == v.Order {
		o = ByRelevance
	}
	return v.Address.With("sort", string(o))
}

// Longer is the address that shows more rows.
func (v *Kernels) Longer() Address {
	return v.Address.WithNumber("rows", v.Matches-v.Hidden+2*rowsAtOnce)
}

// BuildStale builds the stale kernels: those in the table if it is filtered by text, and else all. Its Post is "" if there are none.
func (v *Kernels) BuildStale(p *Page) Action {
	n, route := p.Counts[model.Stale], Address{Path: "/api/rebuild", Query: url.Values{}}
	if v.Text != "" {
		for _, group := range v.Groups {
			for _, k := range group.Kernels {
				if k.State == model.Stale {
					route.Query.Add("kernel", k.Name)
				}
			}
		}
		n = len(route.Query["kernel"])
	}
	if n == 0 {
		return Action{}
	}
	return Action{Label: "Build " + Number(n) + " stale", Icon: "rebuild", Post: route.String()}
}

// Direction is the way in which an order runs, as ARIA words it.
func (o Order) Direction() string {
	if o == ByName {
		return "ascending"
	}
	return "descending"
}
