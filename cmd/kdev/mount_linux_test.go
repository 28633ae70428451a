package main

import (
	"flag"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

var mayMount = flag.Bool("mounts", false, "run the tests that mount file systems; start the tests with `unshare -Urm`")

func (r *rig) mount(source, target, kind string, flags uintptr, options string) {
	r.Helper()
	if !*mayMount {
		r.Skip("needs -mounts")
	}
	r.check(syscall.Mount(source, target, kind, flags, options))
	if flags&syscall.MS_REMOUNT == 0 {
		r.Cleanup(func() { _ = syscall.Unmount(target, syscall.MNT_DETACH) })
	}
}

// fill leaves about as many bytes free in the cache's file system.
func (r *rig) fill(free int64) {
	var fs syscall.Statfs_t
	r.check(syscall.Statfs(r.cache, &fs))
	r.check(os.WriteFile(r.cache+"/filler", make([]byte, max(int64(fs.Bavail)*fs.Bsize-free, 0)), 0o600))
}

// The disk fills at each point of a build in turn.
func TestMountedFullDisk(t *testing.T) {
	r := newRig(t)
	r.check(os.Mkdir(r.cache, 0o700))
	r.mount("tmpfs", r.cache, "tmpfs", 0, "size=16m")
	r.ask("build")
	for n := 1; n <= 60; n++ {
		r.tag(n)
		r.fill(int64(n-1) << 12)
		out, err := r.command("build").CombinedOutput()
		if told := strings.Count(string(out), "the disk is full"); told > 1 || err != nil && told == 0 {
			t.Errorf("with %d blocks free:\n%s", n-1, out)
		}
		r.check(os.Remove(r.cache + "/filler"))
		r.recovers(n)
	}
	await := r.serve()
	await("2 from the cache")
	r.fill(0)
	r.tag(-1)
	if out := await("tag.h reaches"); strings.Count(out, "the disk is full") != 1 {
		t.Errorf("the server printed:\n%s", out)
	}
	r.check(os.Remove(r.cache + "/filler"))
	await("2 compiled")
}

func TestMountedReadOnlyCache(t *testing.T) {
	r := newRig(t)
	r.check(os.Mkdir(r.cache, 0o700))
	r.mount("tmpfs", r.cache, "tmpfs", 0, "")
	r.ask("build")
	r.mount("", r.cache, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, "")
	r.recovers(0)
	await := r.serve()
	await("2 from the cache")
	r.tag(1)
	if out := await("tag.h reaches"); strings.Count(out, "it is read-only") != 1 {
		t.Errorf("the server printed:\n%s", out)
	}
	if out, err := r.command("build").CombinedOutput(); err == nil || strings.Count(string(out), "it is read-only") != 1 {
		t.Errorf("%v:\n%s", err, out)
	}
	r.mount("", r.cache, "", syscall.MS_REMOUNT|syscall.MS_BIND, "")
	await("2 compiled")
	r.recovers(1)
}

func TestMountedShortMemory(t *testing.T) {
	r := newRig(t)
	r.write("../meminfo", "MemAvailable: 100000 kB\n")
	r.mount(r.root+"/../meminfo", "/proc/meminfo", "", syscall.MS_BIND, "")
	r.write("../hang", "")
	r.serve("-j", "2")
	r.until("the compiler hangs", func() bool { return filesys.IsFile(r.root + "/../hung") })
	if all := r.ask("status"); all[0].State != "compiling" || all[1].State != "queued" {
		t.Errorf("with 100 MB free, the kernels are %s and %s", all[0].State, all[1].State)
	}
}
