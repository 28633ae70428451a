package web

import (
	"context"
	"fmt"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/internal/view"
)

func (s *server) codeView(p *view.Page, a view.Address) view.Content {
	k := p.Kernel(a.Query.Get("kernel"))
	if k == nil {
		return noKernel(a.Query.Get("kernel"))
	}
	v := &view.Code{Kernel: k, Address: a, Past: s.past(p, k)}
	v.Pair = v.Past.Value.Choose(a, "build")
	v.ChooseFunction()
	if v.Function == nil {
		return v
	}
	ask := func(link bool) view.Answer[*view.CodeText] {
		q := query.CodeQuery{Build: v.Pair.To.Number, Symbol: v.Function.Symbol, Arch: v.Function.Arch, Link: link}
		return s.codes.ask(s.loop, p, fmt.Sprint(k.Name, q), version{text: k.Artifact}, func(ctx context.Context) (*view.CodeText, error) {
			builds, err := query.BuildsOf(s.loop.Workspace(), k.Name)
			if err != nil {
				return nil, err
			}
			code, err := builds.Code(ctx, q)
			if err != nil {
				return nil, err
			}
			return view.NewCodeText(code), nil
		})
	}
	v.Text = ask(false)
	switch {
	case v.Pair.To != v.Past.Value.Newest()[0]:
		v.Unlinked = "This is an earlier build, with its sources as they were. Lines are linked only for the current one."
	case k.State != model.Fresh:
		v.Unlinked = "This is the last good build, with its sources as they were. Lines are linked once the kernel is fresh."
	case p.Paused:
		v.Unlinked = "Linking the lines takes a compile, which waits until you resume."
	default:
		linked := ask(true)
		v.Linking = linked.Pending
		if !linked.Pending {
			v.Text = linked
		}
	}
	return v
}
