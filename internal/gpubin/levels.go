package gpubin

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// notesMagic ends a file that holds a binary, then JSON, then the length of that. Drivers and tools read only the binary.
const notesMagic = "kdev levels 1\x00\x00\x00"

// Notes is what a compiler knows of a binary with one entry point, and the binary does not say.
type Notes struct {
	// Shared is the dynamic shared memory that each launch must pass, in bytes.
	Shared uint32 `json:"shared"`
	// Launch covers all else that a launcher takes from the build.
	Launch string `json:"launch"`
	// Levels are the texts that the code went through, by name.
	Levels map[string]string `json:"levels"`
}

// cutNotes returns a file without its notes, which are nil if it has none.
func cutNotes(s span) (span, *Notes) {
	const footer = uint64(8 + len(notesMagic))
	end, err := s.read(s.size-min(footer, s.size), footer)
	if err != nil || string(end[8:]) != notesMagic || u64(end, 0) > s.size-footer {
		return s, nil
	}
	start, notes := s.size-footer-u64(end, 0), &Notes{}
	if text, err := s.read(start, u64(end, 0)); err != nil || json.Unmarshal(text, notes) != nil {
		return s, nil
	}
	s.size = start
	return s, notes
}

// addShared counts the dynamic shared memory among the resources. It stays out of the hashes, as a running module does not have it.
func (n *Notes) addShared(m *module, f format) {
	for _, node := range m.nodes {
		if node.entry == nil {
			continue
		}
		node.entry.Shared += int(n.Shared & maxResource)
		if f == cubinFormat {
			sm, _ := strconv.Atoi(strings.Trim(m.arch, "sm_af"))
			node.entry.Occupancy = nvidiaOccupancy(sm, node.entry)
		} else if n.Shared > 0 {
			node.entry.Occupancy = 0
		}
	}
}

// ErrNoLevel means that a binary does not keep the text of a level.
var ErrNoLevel = errors.New("only a Triton kernel keeps its ttgir and, for NVIDIA, its ptx")

// Level lists a text that the code of a file went through, without the lines that only tell where it came from.
func Level(path, level string) (listings []Listing, err error) {
	err = withFile(path, func(s span) error {
		binary, err := read(s, unpacker{})
		if err != nil {
			return err
		}
		_, notes := cutNotes(s)
		if notes == nil || notes.Levels[level] == "" || len(binary.Functions) != 1 {
			return ErrNoLevel
		}
		f := binary.Functions[0]
		listing := Listing{Name: f.Name, Symbol: f.Symbol, Arch: f.Arch}
		text, _, _ := strings.Cut(notes.Levels[level], "\t.file\t")
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "//")
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, ".loc") && !strings.HasPrefix(line, "$L__tmp") {
				listing.Lines = append(listing.Lines, strings.Join(strings.Fields(line), " "))
			}
		}
		listings = []Listing{listing}
		return nil
	})
	return listings, err
}
