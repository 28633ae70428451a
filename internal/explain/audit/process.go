package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// ProcessError means that a process cannot be looked at.
type ProcessError struct {
	PID int
	Err error
}

func (e *ProcessError) Error() string {
	switch {
	case errors.Is(e.Err, fs.ErrPermission):
		return fmt.Sprintf("process %d cannot be read; run kdev as its user", e.PID)
	case !filesys.IsFile("/proc/self/maps"):
		return "--pid needs the /proc of Linux"
	}
	return fmt.Sprintf("there is no process %d", e.PID)
}

// holder is a process that has a file mapped or open.
type holder struct {
	pid     int
	name    string
	started time.Time
	// replaced says that its copy is no longer the one on disk.
	replaced bool
	// hidden says that its copy cannot be read, so the target is the file on disk.
	hidden bool
}

func (h *holder) String() string { return fmt.Sprintf("process %d (%s)", h.pid, h.name) }

// processes lists all but this one.
func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

const deletedMark = " (deleted)"

// addProcess adds the wanted files among those that a process has mapped or open.
func (a *auditor) addProcess(pid int, wanted func(*target) bool) error {
	dir := "/proc/" + strconv.Itoa(pid)
	handles, err := handlesOf(dir)
	if err != nil {
		return &ProcessError{pid, err}
	}
	for name, handle := range handles {
		path, replaced := strings.CutSuffix(name, deletedMark)
		t := a.describe(path)
		if !strings.HasPrefix(path, "/") || !wanted(t) {
			continue
		}
		command, _ := os.ReadFile(dir + "/comm")
		t.holder = &holder{pid: pid, name: strings.Join(strings.Fields(string(command)), " "), started: startOf(pid), replaced: replaced}
		if filesys.IsFile(handle) {
			t.file = handle
		} else if filesys.IsFile(path) {
			t.holder.hidden = replaced
		} else {
			continue
		}
		a.targets = append(a.targets, t)
	}
	return nil
}

// handlesOf maps the name of each file that a process holds to a link that leads to the process's own copy.
// Only root may follow those of mappings.
func handlesOf(dir string) (map[string]string, error) {
	mappings, err := os.ReadFile(dir + "/maps")
	if err != nil {
		return nil, err
	}
	handles := map[string]string{}
	for line := range strings.Lines(string(mappings)) {
		if at := strings.Index(line, " /"); at >= 0 {
			var first, end uint64 // Unlike maps, map_files pads no address.
			_, _ = fmt.Sscanf(line, "%x-%x", &first, &end)
			handles[strings.TrimSuffix(line[at+1:], "\n")] = fmt.Sprintf("%s/map_files/%x-%x", dir, first, end)
		}
	}
	links := []string{dir + "/exe"}
	descriptors, _ := os.ReadDir(dir + "/fd")
	for _, fd := range descriptors {
		links = append(links, dir+"/fd/"+fd.Name())
	}
	for _, link := range links {
		if name, err := os.Readlink(link); err == nil {
			handles[name] = link
		}
	}
	return handles, nil
}

// maxLibrary is past any extension, and short of cuBLAS and PyTorch, which take minutes to read.
const maxLibrary = 128 << 20

// worthReading leaves out the huge files that nothing ties to the project.
func (a *auditor) worthReading(t *target) bool {
	if len(t.loaders) > 0 || t.cache != nil || filesys.Within(t.path, a.w.Root) || statusOf(t.path).size <= maxLibrary {
		return true
	}
	a.notes = append(a.notes, t.path+" is large, and was not read; give its path to audit it")
	return false
}

// startOf returns when a process started, or the zero time.
func startOf(pid int) time.Time {
	const startField, ticksPerSecond = 19, 100 // Fields count from after the name, which may hold spaces.
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	uptime, _ := os.ReadFile("/proc/uptime")
	fields := strings.Fields(string(status[strings.LastIndexByte(string(status), ')')+1:]))
	var ticks, seconds float64
	if len(fields) <= startField {
		return time.Time{}
	}
	if _, err := fmt.Sscan(fields[startField]+" "+string(uptime), &ticks, &seconds); err != nil {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration((seconds - ticks/ticksPerSecond) * float64(time.Second)))
}

// StartedBefore lists the processes that work in a folder, are older than a moment, and pass a test of their folder in /proc.
func StartedBefore(moment time.Time, root string, test func(dir string) bool) (pids []int) {
	for _, pid := range processes() {
		dir := "/proc/" + strconv.Itoa(pid)
		if cwd, err := os.Readlink(dir + "/cwd"); err == nil && filesys.Within(cwd, root) && startOf(pid).Before(moment) && test(dir) {
			pids = append(pids, pid)
		}
	}
	return pids
}
