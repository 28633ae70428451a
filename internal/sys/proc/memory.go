package proc

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// AvailableMemory returns how much more memory processes can take without
// swapping or passing a limit of kdev's cgroup. ok is false where the system
// does not say.
func AvailableMemory() (bytes int64, ok bool) {
	return availableMemory(os.DirFS("/"))
}

// cgroupFiles names the memory accounts of one version of cgroups.
type cgroupFiles struct{ mount, limit, usage, statPrefix string }

func availableMemory(root fs.FS) (int64, bool) {
	kib, ok := numberAfter(readText(root, "proc/meminfo"), "MemAvailable:")
	if !ok {
		return 0, false
	}
	available := kib * 1024
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		switch {
		case controllers == "":
			available = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", ""}.clamp(root, group, available)
		case strings.Contains(controllers, "memory"):
			available = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}.clamp(root, group, available)
		}
	}
	return available, true
}

// clamp lowers available to the headroom of group and of each group above it.
func (c cgroupFiles) clamp(root fs.FS, group string, available int64) int64 {
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		read := func(name string) string { return readText(root, path.Join(c.mount, group, name)) }
		if limit, ok := numberAfter(read(c.limit), ""); ok {
			usage, _ := numberAfter(read(c.usage), "")
			// Usage counts the page cache, which is given up on demand.
			stat := read("memory.stat")
			active, _ := numberAfter(stat, c.statPrefix+"active_file ")
			inactive, _ := numberAfter(stat, c.statPrefix+"inactive_file ")
			available = min(available, max(0, limit-max(0, usage-active-inactive)))
		}
		if group == "/" {
			return available
		}
	}
}

func readText(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return string(text)
}

// numberAfter reads the number that follows label at the start of a line.
func numberAfter(text, label string) (int64, bool) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseInt(digits, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
