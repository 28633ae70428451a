package query

import (
	"context"
	"fmt"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

func (g *gathering) codeView() view.Content {
	k := g.page.Kernel(g.address.Query.Get("kernel"))
	if k == nil {
		return noKernel(g.address.Query.Get("kernel"))
	}
	v := &view.Code{Kernel: k, Address: g.address, Past: g.past(k)}
	v.Pair = v.Past.Value.Choose(g.address, "build")
	v.ChooseFunction()
	if v.Function == nil {
		return v
	}
	text := func(link bool) view.Answer[*view.CodeText] {
		q := codeQuery{Build: v.Pair.To.Number, Symbol: v.Function.Symbol, Arch: v.Function.Arch, Link: link}
		return show(g, g.codes.question(fmt.Sprint(k.Name, q), version{text: k.Artifact}, func(ctx context.Context) (*view.CodeText, error) {
			builds, err := buildsOf(g.ws, k.Name)
			if err != nil {
				return nil, err
			}
			code, err := builds.code(ctx, q)
			if err != nil {
				return nil, err
			}
			return view.NewCodeText(code), nil
		}))
	}
	v.Text = text(false)
	switch {
	case v.Pair.To != v.Past.Value.Newest()[0]:
		v.Unlinked = "This is an earlier build, with its sources as they were. Lines are linked only for the current one."
	case k.State != model.Fresh:
		v.Unlinked = "This is the last good build, with its sources as they were. Lines are linked once the kernel is fresh."
	case g.page.Paused:
		v.Unlinked = "Linking the lines takes a compile, which waits until you resume."
	default:
		linked := text(true)
		v.Linking = linked.Pending
		if !linked.Pending {
			v.Text = linked
		}
	}
	return v
}
