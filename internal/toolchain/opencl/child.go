package opencl

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain/opencl/icd"
)

// DriverCommand is the hidden command under which kdev runs DriverMain.
const DriverCommand = "__opencl"

// request is what the child is to do. Its texts are bytes, since a path need not be UTF-8.
type request struct {
	Libraries []string // the first that has a device is used
	Source    []byte   // nothing is built without one
	Options   []byte
}

// verdict is what a driver made of a request.
type verdict string

const (
	accepted verdict = "accepted"
	rejected verdict = "rejected"
	unable   verdict = "unable"  // it says nothing about the source
	crashed  verdict = "crashed" // likewise; the child gave no answer
)

// answer is what the child found.
type answer struct {
	Verdict verdict
	Library string
	Device  string
	Loaded  []string // the shared libraries that make up the driver
	Log     []byte
}

// DriverMain is the child process that talks to a driver. args names a file that holds a request,
// and one for the answer: drivers print what they like. It returns the exit status.
func DriverMain(args []string) int {
	if len(args) != 2 {
		return 2
	}
	var req request
	if text, err := os.ReadFile(args[0]); err != nil || json.Unmarshal(text, &req) != nil {
		return 2
	}
	text, err := json.Marshal(serve(req))
	if err != nil || os.WriteFile(args[1], text, 0o600) != nil {
		return 1
	}
	return 0
}

func serve(req request) answer {
	before := mappedLibraries()
	for _, library := range req.Libraries {
		device, err := icd.Open(library)
		if err != nil {
			continue
		}
		a := answer{Verdict: accepted, Library: library, Device: device.Name()}
		if len(req.Source) > 0 {
			a.Verdict, a.Log = buildOn(device, req)
		}
		a.Loaded = slices.DeleteFunc(mappedLibraries(), func(path string) bool { return slices.Contains(before, path) })
		return a
	}
	return answer{Verdict: unable, Log: []byte("it has no device")}
}

func buildOn(device *icd.Device, req request) (verdict, []byte) {
	switch log, err := device.Build(string(req.Source), string(req.Options)); {
	case err == nil:
		return accepted, []byte(log)
	case errors.Is(err, icd.BuildProgramFailure):
		if extension := lackedExtension(log, device.Extensions()); extension != "" {
			return unable, []byte("it lacks " + extension)
		}
		return rejected, []byte(log)
	case errors.Is(err, icd.InvalidBuildOptions):
		return unable, []byte("it does not take the options " + string(req.Options))
	default:
		return unable, []byte(err.Error())
	}
}

// lackedExtension returns an extension that a driver's errors are about, and that it does not have. Clang has accepted the source.
func lackedExtension(log string, has []string) string {
	for line := range strings.Lines(log) {
		_, message, isError := strings.Cut(line, "error: ")
		if !isError {
			continue
		}
		// PoCL puts the place after the severity, and a path says nothing of the error.
		message = regexp.MustCompile(`^.*?:\d+:\d+(?: <Spelling=.*?>)?: `).ReplaceAllString(message, "")
		wanted := regexp.MustCompile(`\bcl_(?:khr|ext|amd|nv|intel|arm|qcom|img)_\w+`).FindAllString(message, -1)
		for _, known := range [][2]string{{"cl_khr_fp16", `(\b|convert_|as_)half\d*\b`}, {"cl_khr_fp64", `(\b|convert_|as_)double\d*\b`}, {"cl_khr_subgroups", `sub_group`}} {
			if regexp.MustCompile(known[1]).MatchString(message) {
				wanted = append(wanted, known[0])
			}
		}
		if i := slices.IndexFunc(wanted, func(name string) bool { return !slices.Contains(has, name) }); i >= 0 {
			return wanted[i]
		}
	}
	return ""
}

func mappedLibraries() (paths []string) {
	maps, _ := os.ReadFile("/proc/self/maps") // Only Linux has installable drivers.
	for line := range strings.Lines(string(maps)) {
		if at := strings.IndexByte(line, '/'); at >= 0 && strings.Contains(line[at:], ".so") {
			paths = append(paths, strings.TrimSpace(line[at:]))
		}
	}
	return slices.Compact(paths)
}
