package model

// Fragment is a source that is no kernel, because a kernel includes it. Both paths are from the root.
type Fragment struct {
	Source     string
	IncludedBy string
}

// InferredRoot is a folder that kdev added to the search path of guessed commands.
type InferredRoot struct {
	Path    string `json:"path"`    // from the root
	Because string `json:"because"` // the include that needed it
}

// Target is a GPU architecture that kernels are compiled for.
type Target struct {
	Arch string
	From TargetSource
}

// TargetSource says who chose a target.
type TargetSource string

// The sources of a target, strongest first.
const (
	FromFlag    TargetSource = "flag"
	FromConfig  TargetSource = "config"
	FromGPU     TargetSource = "GPU"
	FromDefault TargetSource = "default"
)

// Vendor is the maker of a GPU.
type Vendor string

// The vendors whose GPUs kdev detects.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
)

// Device is one local GPU.
type Device struct {
	Vendor Vendor `json:"vendor"`
	Name   string `json:"name"`
	Arch   string `json:"arch"` // the architecture-specific target where there is one
	Driver string `json:"driver"`
}
