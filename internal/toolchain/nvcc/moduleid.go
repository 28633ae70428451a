package nvcc

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const generateID = "--gen_module_id_file"

// moduleID lets cicc run beside cudafe++. cicc needs the id that cudafe++ derives from the source's
// path and first external name, and that id rarely changes, so the last one is tried and then checked.
type moduleID struct {
	*session
	guess []byte // nil if the steps wait for the real id
	wrong bool   // cudafe++ has found another id than the guess
}

func (s *session) newModuleID() *moduleID {
	ids := &moduleID{session: s}
	i := slices.IndexFunc(s.plan.steps, func(st step) bool { return slices.Contains(st.words, generateID) })
	if i < 0 || s.plan.steps[i].role != hostFront || s.build.Parallel < 2 {
		return ids
	}
	guess, ok := s.build.Memo.Recall(s.memoKey("module id"))
	if ok && os.WriteFile(s.plan.steps[i].after(moduleIDFlag), guess, 0o600) == nil {
		ids.guess = guess
	}
	return ids
}

// runHost runs cudafe++, and compares the id that it derives with the guess.
func (m *moduleID) runHost(ctx context.Context, st step) (*toolchain.Outcome, error) {
	if !slices.Contains(st.words, generateID) {
		return m.run(ctx, st)
	} else if m.guess != nil && isArbitrary(m.guess) {
		return m.run(ctx, st.replace(" "+generateID, ""))
	}
	// cicc may be reading the guess.
	file := st.after(moduleIDFlag)
	out, err := m.run(ctx, st.replace(file, file+".own"))
	if err != nil || !out.Exit.OK() {
		return out, err
	}
	id, err := os.ReadFile(file + ".own")
	if err == nil && m.guess == nil {
		err = os.WriteFile(file, id, 0o600)
	}
	if err == nil && !bytes.Equal(id, m.guess) {
		m.wrong = m.guess != nil
		m.build.Memo.Remember(m.memoKey("module id"), id, ptrace.Report{})
	}
	return out, err
}

// isArbitrary reports whether an id ends in a time stamp and a process id, as it does for a source
// with no external name. Any id of that source is then as good as another.
func isArbitrary(id []byte) bool {
	parts := strings.Split(strings.TrimSpace(string(id)), "_")
	n := len(parts)
	return n > 5 && len(parts[n-2]) == 8 && strings.Trim(parts[n-2], "0123456789abcdef") == "" && strings.Trim(parts[n-1], "0123456789") == ""
}
