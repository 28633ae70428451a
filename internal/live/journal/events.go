package journal

import (
	"encoding/hex"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// API is a way to reach a GPU.
type API string

// The back ends.
const (
	CUDA   API = "cuda"
	OpenCL API = "opencl"
)

// Nanos is a time, as the observer writes it.
type Nanos int64

// Time converts it.
func (n Nanos) Time() time.Time { return time.Unix(0, int64(n)) }

// Bytes is data that the observer writes in hexadecimal.
type Bytes []byte

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

// Module is a CUDA module that was loaded, or an OpenCL program that was built.
type Module struct {
	ID     int    `json:"module"`
	API    API    `json:"api"` // "" for module 0, which stands for those that the observer did not see
	Time   Nanos  `json:"time"`
	Record string `json:"record"` // the process whose folder has its copy: after a fork, the parent

	File     string `json:"file"`     // "" if it came from memory
	Modified Nanos  `json:"modified"` // of the file
	// Embedded says that File is a program or a library, and so holds host code too.
	Embedded bool `json:"embedded"`
	// Installed says that File belongs to a library. Then there is no copy, only its place in File.
	Installed bool  `json:"installed"`
	Offset    int64 `json:"offset"`
	Size      int64 `json:"size"`

	Options string `json:"build_options"`
	Dir     string `json:"dir"`

	// Error is why the driver could not load it on a GPU of Capability, or 0.
	Error      int `json:"error"`
	Capability int `json:"capability"`
}

// Function is one that was launched, or put in a graph.
type Function struct {
	ID         int    `json:"function"`
	Module     int    `json:"module"`
	Name       string `json:"name"` // as the driver knows it
	Capability int    `json:"capability"`

	Shapes   []model.Shape `json:"-"`
	Counters `json:"-"`
}

// Compile is a call of NVRTC.
type Compile struct {
	Time        Nanos    `json:"time"`
	Source      string   `json:"source"`
	Headers     []string `json:"headers"`
	HeaderNames []string `json:"header_names"`
	Instances   []string `json:"instances"` // of templates; some are empty
	Options     []string `json:"options"`
	Library     string   `json:"library"`
	Dir         string   `json:"dir"`
}

// Cause is why the observer refused a swap or a capture.
type Cause string

// The causes.
const (
	CannotLoad      Cause = "load"
	OtherParameters Cause = "parameters"
	OtherAttributes Cause = "attributes"
	CannotCopyData  Cause = "data"
	CannotLaunch    Cause = "launch"

	TooLarge         Cause = "size"
	TooManyRegions   Cause = "regions"
	CannotRead       Cause = "read"
	CannotWrite      Cause = "disk"
	UnknownArguments Cause = "arguments"
	UnknownVariable  Cause = "variable"
)

// Refusal is a swap or a capture that the observer did not make.
type Refusal struct {
	Function int    `json:"function"`
	Cause    Cause  `json:"reason"`
	Order    uint32 `json:"order"` // of a swap
	Error    int    `json:"error"` // from the driver, or 0
	Size     int64  `json:"size"`  // of a capture, as far as it was counted
}

// Launch is all that is needed to repeat one, but for the code and the content of Regions.
type Launch struct {
	Shape     model.Shape `json:"shape"`
	Device    string      `json:"device"` // CUDA's UUID in hexadecimal, or OpenCL's name
	Arguments []Argument  `json:"arguments"`
	Regions   []Region    `json:"regions"`

	Cooperative        bool        `json:"cooperative,omitempty"`
	LaunchAttributes   Bytes       `json:"launch_attributes,omitempty"` // an array of CUlaunchAttribute
	FunctionAttributes map[int]int `json:"function_attributes,omitempty"`

	GlobalOffset []uint64 `json:"global_offset,omitempty"`
	Global       []uint64 `json:"global,omitempty"`
	Local        []uint64 `json:"local,omitempty"`
}

// Argument is a value, an OpenCL buffer, or an amount of OpenCL's local memory.
type Argument struct {
	Bytes  Bytes   `json:"bytes,omitempty"`
	Buffer *Buffer `json:"buffer,omitempty"`
	Local  uint64  `json:"local,omitempty"`
}

// Buffer is a part of a region.
type Buffer struct {
	Region int    `json:"region"`
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size"`
}

// Region is memory that a launch can reach: an allocation, or a variable of its module.
type Region struct {
	Address  uint64 `json:"address,omitempty"` // of a CUDA allocation
	Variable string `json:"variable,omitempty"`
	Size     uint64 `json:"size"`
}

// Capture is a launch whose regions lie end to end in a file of the process's folder.
type Capture struct {
	Function int    `json:"function"`
	File     string `json:"file"`
	Time     Nanos  `json:"time"`
	Launch
}
