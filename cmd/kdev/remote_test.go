package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func init() { scriptCommands["nginx"] = nginxScript }

// nginxConf is the set-up of docs/guide/remote.md, with a place for each kind of access.
const nginxConf = `daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log access.log;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	server {
		listen %s;
		root files;
		dav_methods PUT;
		create_full_put_path on;
		client_max_body_size 1g;
		location /team/ { limit_except GET { auth_basic kdev; auth_basic_user_file users; } }
		location /token/ { if ($http_authorization != "Bearer hunter2") { return 401; } }
	}
}`

// startNginx serves dir/files on loopback.
func startNginx(dir string) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address := listener.Addr().String()
	_ = listener.Close()
	for name, text := range map[string]string{"nginx.conf": fmt.Sprintf(nginxConf, address), "users": "ci:{PLAIN}hunter2\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return "", nil, err
		}
	}
	var log strings.Builder
	cmd := exec.Command("nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	for tick := time.Tick(20 * time.Millisecond); !filesys.IsFile(filepath.Join(dir, "nginx.pid")); { // It listens by then.
		select {
		case <-tick:
		case <-ended:
			return "", nil, fmt.Errorf("nginx ended: %s", &log)
		}
	}
	return "http://" + address, func() {
		_ = cmd.Process.Kill()
		<-ended
	}, nil
}

// nginxScript is `nginx`. It serves $OUTSIDE/files at $NGINX, and logs to $OUTSIDE/access.log.
func nginxScript(ts *testscript.TestScript, _ bool, _ []string) {
	url, stop, err := startNginx(ts.Getenv("OUTSIDE"))
	ts.Check(err)
	ts.Defer(stop)
	ts.Setenv("NGINX", url)
}

// BenchmarkSecondCheckout times `kdev build` in two checkouts, each with an empty cache of its own:
// the first compiles and uploads, and the second downloads.
func BenchmarkSecondCheckout(b *testing.B) {
	const kernels = 16
	const source = `#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
__global__ void sum%d(const half *x, float *y, int n) {
  float s = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) s += __half2float(x[i]);
  y[threadIdx.x / 32] = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), s, cg::plus<float>());
}
`
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	coldBuild := func(url, want string) time.Duration {
		root := b.TempDir()
		check(os.WriteFile(root+"/kdev.toml", fmt.Appendf(nil, "arch = ['sm_90']\n[remote]\ncache = '%s'\n", url), 0o600))
		for i := range kernels {
			check(os.WriteFile(fmt.Sprintf("%s/k%d.cu", root, i), fmt.Appendf(nil, source, i), 0o600))
		}
		cmd := exec.Command("kdev", "build")
		cmd.Dir, cmd.Env = root, []string{"PATH=" + os.Getenv("PATH"), "KDEV_CACHE_DIR=" + b.TempDir(), "KDEV_TRUST=1"}
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), fmt.Sprint(kernels, " ", want)) {
			b.Fatalf("%v\n%s", err, out)
		}
		return time.Since(start)
	}
	var first, second time.Duration
	for b.Loop() {
		url, stop, err := startNginx(b.TempDir())
		check(err)
		b.Cleanup(stop)
		first += coldBuild(url, "compiled")
		second += coldBuild(url, "hit")
	}
	b.ReportMetric(first.Seconds()/float64(b.N), "s/compiling")
	b.ReportMetric(second.Seconds()/float64(b.N), "s/downloading")
	b.ReportMetric(float64(first)/float64(second), "times-faster")
}
