package journal

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Swap replaces one function at its next launch.
type Swap struct {
	Module  int        `json:"module"`
	Name    string     `json:"name"`
	NewName string     `json:"new_name"`
	Hash    digest.Sum `json:"hash"` // of the new code
	Image   digest.Sum `json:"image"`
	// Constants are copied before each launch. Each is a pair of the old name and the new.
	Constants [][2]string `json:"constants,omitempty"`
	// Shared is the dynamic shared memory of the new code, in place of what the host passes.
	Shared *uint32 `json:"shared,omitempty"`
	// Preview says that the code is from a slice, and stands only until the full compile ends.
	Preview bool `json:"preview,omitempty"`
}

// Issue puts a new order in force, in place of the last. images holds the code of the swaps that are new.
func (p *Process) Issue(swaps []Swap, images map[digest.Sum][]byte) error {
	var text []byte
	for _, s := range swaps {
		name := "image-" + s.Image.String()
		if path := filepath.Join(p.Folder, name); !filesys.IsFile(path) {
			if err := filesys.ReplacePrivate(path, images[s.Image]); err != nil {
				return err
			}
		}
		text = fmt.Appendf(text, "swap %d %s %s %s\n", s.Module, s.Name, s.NewName, name)
		if s.Shared != nil {
			text = fmt.Appendf(text, "shared %d\n", *s.Shared)
		}
		for _, names := range s.Constants {
			text = fmt.Appendf(text, "constant %s %s\n", names[0], names[1])
		}
	}
	described, _ := json.Marshal(swaps) // Plain data cannot fail.
	path := p.orderFile(p.Order + 1)
	if err := filesys.ReplacePrivate(path+".json", described); err != nil {
		return err
	}
	if err := filesys.ReplacePrivate(path, text); err != nil {
		return err
	}
	table, err := os.OpenFile(filepath.Join(p.Folder, tableName), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	const orderOffset = 4
	if _, err = table.WriteAt(binary.NativeEndian.AppendUint32(nil, p.Order+1), orderOffset); err == nil {
		p.Order++
	}
	return err
}

func (p *Process) orderFile(number uint32) string {
	return filepath.Join(p.Folder, fmt.Sprintf("order-%d", number))
}

// Swaps returns those of an order. Order 0 has none.
func (p *Process) Swaps(order uint32) (swaps []Swap) {
	if order > 0 {
		text, _ := os.ReadFile(p.orderFile(order) + ".json") // The code of a lost order is then not known.
		_ = json.Unmarshal(text, &swaps)
	}
	return swaps
}

// FinalSwaps returns those of the latest order that has no preview.
func (p *Process) FinalSwaps() []Swap {
	for order := p.Order; ; order-- {
		if swaps := p.Swaps(order); !slices.ContainsFunc(swaps, func(s Swap) bool { return s.Preview }) {
			return swaps
		}
	}
}

// Answer tells a process, which waits for it, whether to capture a function, and which variables with it.
func (p *Process) Answer(f *Function, capture bool, variables []string) error {
	text := "no\n"
	if capture {
		text = strings.Join(append([]string{"capture"}, variables...), "\n") + "\n"
	}
	return filesys.ReplacePrivate(filepath.Join(p.Folder, fmt.Sprintf("answer-%d", f.ID)), []byte(text))
}
