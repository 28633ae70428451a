package why

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// recordedContent is what the records of builds say of a file whose earlier text nobody kept.
type recordedContent uint8

const (
	neverBuilt recordedContent = iota // no kernel that it reaches has a build
	neverRead                         // their first builds did not read it
	sameContent
	otherContent
)

// sumIn returns the hash that the file had in a build, which is zero if that did not read it.
func (q *question) sumIn(build history.Build) digest.Sum {
	inputs, _ := q.w.History.Inputs(build.Inputs)
	if rec, err := q.w.History.Record(inputs); err == nil {
		for fact := range rec.Facts() {
			if fact.IsFile() && (fact.Value != "" || filepath.Base(fact.Path) == filepath.Base(q.path)) && filesys.Real(fact.Path) == q.path {
				return fact.Sum
			}
		}
	}
	return digest.Sum{}
}

// firstRecorded looks at first builds, so that later ones do not move the answer.
func (q *question) firstRecorded(kernels []*project.Kernel, now digest.Sum) (found recordedContent) {
	for _, k := range kernels {
		builds := q.w.History.Kernel(k.Name).Builds
		first := slices.IndexFunc(builds, func(b history.Build) bool { // The inputs of older ones may have been evicted.
			_, kept := q.w.History.Inputs(b.Inputs)
			return kept
		})
		if first < 0 {
			continue
		}
		switch sum := q.sumIn(builds[first]); {
		case sum.IsZero():
			found = max(found, neverRead)
		case sum == now:
			found = sameContent
		default:
			return otherContent
		}
	}
	return found
}

// verdictFromBuilds compares the builds before and after an edit, for a file that is outside the project or very large.
func (q *question) verdictFromBuilds(ctx context.Context, k *project.Kernel) (r model.KernelVerdict, err error) {
	built, err := q.build(ctx, k)
	if err != nil {
		return r, err
	} else if trouble, found := q.unbuilt(k, built); found {
		return trouble, nil
	}
	noCopy := model.Evidence{File: q.shown, Text: "kdev kept no copy of its earlier text, so it compared two builds"}
	r.Explanation = unknown(model.AtSaved, fmt.Sprintf("%s was edited, but no two builds of %s differ in that alone", q.shown, k.Name),
		"ask about the edited line with `kdev why "+workspace.Quote(q.shown)+":LINE`", noCopy)
	builds := built.History.Builds
	now := q.sumIn(builds[len(builds)-1])
	i := len(builds) - 1
	for i > 0 && q.sumIn(builds[i-1]) == now {
		i--
	}
	if i == 0 {
		return r, nil
	}
	// There is no cause where the record of either build is lost.
	causes := q.causes(builds[i-1], builds[i])
	if len(causes) == 0 || slices.ContainsFunc(causes, func(cause model.Evidence) bool { return filesys.Real(q.w.Abs(cause.File)) != q.path }) {
		return r, nil
	}
	var code [2]*gpubin.Binary
	for j := range code {
		if code[j], err = q.w.Results().Code(k, &builds[i-1+j]); err != nil {
			return r, err
		}
	}
	if gpubin.Equal(code[0], code[1]) {
		fix := r.Fix
		r.Explanation = sameCode("the edit to "+q.shown+" gave the same machine code", noCopy)
		r.Fix = fix
		return r, nil
	}
	r = effective(k, differing(code[0], code[1]), code[1])
	r.Evidence = append(r.Evidence, noCopy)
	err = q.follow(ctx, k, built, code[0], &r.Explanation)
	return r, err
}
