package proc

import (
	"testing"
	"testing/fstest"
)

func TestAvailableMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 8192},
		"limit on a parent, page cache is free": {map[string]string{
			"proc/self/cgroup":                 "0::/job/step\n",
			"sys/fs/cgroup/job/memory.max":     "1000\n",
			"sys/fs/cgroup/job/memory.current": "900\n",
			"sys/fs/cgroup/job/memory.stat":    "anon 600\ninactive_file 200\nactive_file 100\n",
		}, 400},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1200\n",
		}, 0},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  16 kB\nMemAvailable:   8 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, ok := availableMemory(root); !ok || got != c.want {
			t.Errorf("%s: %d, %v; want %d", name, got, ok, c.want)
		}
	}
	if _, ok := availableMemory(fstest.MapFS{}); ok {
		t.Error("an answer without /proc")
	}
}
