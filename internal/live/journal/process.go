package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	format    = 1
	tableName = "table"
	slotSize  = 64 // the table's header has this size too
)

// Counters are a function's slot in the table: see c/observer.h in package observer.
type Counters struct {
	ByFirstThread, ByOthers uint64
	Failures                uint32
	Error                   int32
	Graphs                  uint32 // instantiated graphs that hold it
	Order                   uint32 // that gave the code of its last launch; 0 for the program's own
	Shape                   model.Shape
	Swapped                 uint32
}

// Launches counts those that the driver took.
func (c Counters) Launches() uint64 { return c.ByFirstThread + c.ByOthers }

type header struct {
	Format, Order, Lost uint32
}

// Process is what one process has recorded. It belongs to one goroutine.
type Process struct {
	Folder  string `json:"-"`
	PID     int    `json:"pid"`
	Command string `json:"command"` // each word ends in a zero
	Live    bool   `json:"live"`
	Dir     string `json:"dir"`
	Started Nanos  `json:"time"`

	Running bool `json:"-"`
	// Lost says that something went unrecorded.
	Lost bool `json:"-"`
	// OpaqueGraphs says that some graph may launch functions which the observer could not list.
	OpaqueGraphs bool `json:"-"`
	// Order is the number of the order in force.
	Order uint32 `json:"-"`

	Modules    map[int]*Module `json:"-"`
	Functions  []*Function     `json:"-"`
	Compiles   []Compile       `json:"-"`
	Refusals   []Refusal       `json:"-"`
	Captures   []Capture       `json:"-"`
	Uncaptured []Refusal       `json:"-"`

	read int64 // bytes of the log
}

// Args returns the words of the command.
func (p *Process) Args() []string {
	return strings.Split(strings.TrimSuffix(p.Command, "\x00"), "\x00")
}

// Update reads what the process has recorded since the last call. It reports false while there is no
// record of this format. Once it has left Running false, the record is final.
func (p *Process) Update() bool {
	path := filepath.Join(p.Folder, tableName)
	p.Running = isLocked(path)
	table, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = table.Close() }()
	var head header
	if binary.Read(table, binary.NativeEndian, &head) != nil || head.Format != format || !p.readLog() {
		return false
	}
	counters := make([]Counters, len(p.Functions))
	err = binary.Read(io.NewSectionReader(table, slotSize, int64(len(counters))*slotSize), binary.NativeEndian, counters)
	for i, f := range p.Functions {
		f.Counters = counters[i]
	}
	p.Order, p.Lost = head.Order, p.Lost || head.Lost != 0 || err != nil
	return p.PID != 0
}

func (p *Process) readLog() bool {
	log, err := os.Open(filepath.Join(p.Folder, "log"))
	if err != nil {
		return false
	}
	defer func() { _ = log.Close() }()
	text, err := io.ReadAll(io.NewSectionReader(log, p.read, 1<<62))
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	p.read += int64(len(text))
	for line := range bytes.Lines(text) {
		if p.apply(line) != nil {
			p.Lost = true
		}
	}
	return err == nil
}

var errOutOfOrder = errors.New("an event refers to one that is missing")

func (p *Process) apply(line []byte) error {
	var head struct {
		Event    string      `json:"event"`
		Module   int         `json:"module"`
		Function int         `json:"function"`
		Shape    model.Shape `json:"shape"`
	}
	if err := json.Unmarshal(line, &head); err != nil {
		return err
	}
	if p.Modules == nil {
		p.Modules = map[int]*Module{0: {}}
	}
	switch head.Event {
	case "process":
		return json.Unmarshal(line, p)
	case "module":
		p.Modules[head.Module] = &Module{}
		return json.Unmarshal(line, p.Modules[head.Module])
	case "unloadable":
		if p.Modules[head.Module] == nil {
			return errOutOfOrder
		}
		return json.Unmarshal(line, p.Modules[head.Module])
	case "function":
		if head.Function != len(p.Functions) || p.Modules[head.Module] == nil {
			return errOutOfOrder
		}
		p.Functions = append(p.Functions, &Function{})
		return json.Unmarshal(line, p.Functions[head.Function])
	case "compile":
		return appendEvent(&p.Compiles, line)
	case "opaque-graph":
		p.OpaqueGraphs = true
		return nil
	}
	if head.Function < 0 || head.Function >= len(p.Functions) {
		return errOutOfOrder
	}
	switch f := p.Functions[head.Function]; head.Event {
	case "shape":
		f.Shapes = append(f.Shapes, head.Shape)
	case "refused":
		return appendEvent(&p.Refusals, line)
	case "capture":
		return appendEvent(&p.Captures, line)
	case "uncaptured":
		return appendEvent(&p.Uncaptured, line)
	}
	return nil
}

func appendEvent[T Compile | Refusal | Capture](events *[]T, line []byte) error {
	var event T
	err := json.Unmarshal(line, &event)
	if err == nil {
		*events = append(*events, event)
	}
	return err
}

// Image returns what a module was loaded from: a CUDA binary, or OpenCL source.
func (p *Process) Image(m *Module) ([]byte, error) {
	if !m.Installed {
		return os.ReadFile(filepath.Join(filepath.Dir(p.Folder), filepath.Base(m.Record), fmt.Sprintf("module-%d", m.ID)))
	}
	file, err := os.Open(m.File)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.ModTime().Equal(m.Modified.Time()) {
		return nil, fmt.Errorf("%s has been replaced since it was loaded", m.File)
	}
	return io.ReadAll(io.NewSectionReader(file, m.Offset, m.Size))
}
