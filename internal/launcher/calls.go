package launcher

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// callsVariable names the file in which a Route collects its calls, a JSON object a line.
const callsVariable = "KDEV_CALLS"

// Call is what the launcher did with one kernel's command.
type Call struct {
	Source     string        `json:"source"`
	Outcome    model.Outcome `json:"outcome"` // "" if the command ran unchanged
	Reason     string        `json:"reason"`  // why it compiled, or ran unchanged
	Background bool          `json:"background"`
	Rendering  string        `json:"rendering,omitempty"` // the ID of its recorded command, if a JIT rendered the source
}

// report reports to the Route that cmd runs under, if there is one and it still listens.
func (c Call) report(cmd toolchain.Command) {
	path := cmd.Getenv(callsVariable)
	if path == "" {
		return
	}
	if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_ = json.NewEncoder(f).Encode(c) // One write, so lines do not mix.
		_ = f.Close()
	}
}

func readCalls(path string) (calls []Call) {
	data, _ := os.ReadFile(path)
	for line := range bytes.Lines(data) {
		var call Call
		if json.Unmarshal(line, &call) == nil {
			calls = append(calls, call)
		}
	}
	return calls
}
