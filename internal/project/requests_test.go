package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/recorded"
)

// newCheckout is a tree that nobody has trusted. own is the one folder on its user's PATH.
func newCheckout(t *testing.T, content files) (tr *tree, own string) {
	t.Helper()
	home := newTree(t, files{"kit/bin/nvcc": "", "kit/bin/hipcc": "", "kit/bin/clang": "", "kit/bin/glslc": "", "kit/bin/g++": "", "kit/bin/sh": "", "other/nvcc": ""})
	tr, own = newTree(t, content), home.path("kit/bin")
	tr.write(files{"a.cu": "", "tools/nvcc": "", "tools/g++": "", "cu/x.h": "", "p.so": "", "good.rsp": "-O3 -Icu", "bad.rsp": "-ccbin tools/g++"})
	tr.Env, tr.Arch = []string{"PATH=" + own, "HOME=" + home.Root}, []string{"sm_90"}
	return tr, own
}

func (t *tree) grant() {
	t.Helper()
	t.must(t.Consent.Grant(t.Requests))
	t.load()
}

func TestWhichCommandsNeedConsent(t *testing.T) {
	for line, needs := range map[string]bool{
		"nvcc -O3 -std=c++17 -x cu -Icu -I cu -isystem /opt/x -include cu/x.h -DT=vec<int,4> -DS=\"a\" -MD -MF cu/a.d -o cu/a.o": false,
		"nvcc --generate-code=arch=compute_80,code=[compute_80,sm_80] -Xcompiler=-fPIC,-Wall -Xptxas -v --use_fast_math":         false,
		"OWN/nvcc -ccbin OWN/g++ --options-file good.rsp":                                                                        false,
		"nvcc -ccbin g++": false, "nvcc --compiler-bindir=OWN": false, "CCACHE_DIR=/x ccache nvcc": false,
		"hipcc --offload-arch=gfx90a:xnack- --offload-compress -mllvm -amdgpu-early-inline-all=true": false,
		"clang -x hip -Wno-nonportable-include-path @good.rsp":                                       false,

		"tools/nvcc": true, "OWN/../../other/nvcc": true, "nvcc -ccbin tools/g++": true, "nvcc -ccbin sh": true,
		"nvcc --compiler-bindir=ROOT/tools": true, "nvcc -Xcompiler=-O2,-Btools": true, "nvcc -Xcompiler -wrapper,sh": true,
		`nvcc -Xcompiler -wr"ap"per,sh`: true, "nvcc -Xcompiler ;id": true, "nvcc -Xcompiler -DA;id": true, "nvcc -DV=`id`": true,
		"nvcc -I$(id)": true, "nvcc -e=k;id": true, "hipcc -DA=;id;.a": true, "nvcc -DA,@bad.rsp": true, "nvcc -Xcompiler @bad.rsp": true, "nvcc --options-file bad.rsp": true,
		"env NVCC_CCBIN=g++ nvcc": true, "LD_PRELOAD=p.so nvcc": true, "PATH=tools nvcc": true,
		"hipcc -fplugin=p.so": true, "hipcc -Xclang -load -Xclang libx.so": true, "hipcc -mllvm -load=libx.so": true,
		"hipcc --config=x.cfg": true, "hipcc --rocm-path=.": true, "hipcc --not-invented-yet=p.so": true, "hipcc --not-invented-yet tools/x": true,
	} {
		tr, own := newCheckout(t, nil)
		tr.write(files{compdb.FileName: database(strings.ReplaceAll(line, "OWN", own) + " -c a.cu")})
		k := tr.load().kernel("a.cu")
		if got := strings.Contains(k.Blocked, "kdev trust") && k.Job.Program == ""; got != needs || k.Origin != model.Imported || !needs && k.Blocked != "" {
			t.Errorf("%s: %s, and blocked by %q", line, k.Origin, k.Blocked)
		}
		if tr.grant(); tr.kernel("a.cu").Blocked != "" {
			t.Errorf("%s: still blocked after consent", line)
		}
	}
}

func TestConsentIsBoundToTheSettings(t *testing.T) {
	const settings = `kernel = [{ src = "*.cu", flags = ["-ccbin", "tools/g++", "-DN=1"], publish = "../out/{stem}.cubin" }]
generate = [{ cmd = ["sh", "gen.sh"], inputs = "in", outputs = "out.h", run = false }]
remote = { cache = "https://a.example", read_only = true, exec = ["srun"] }
`
	tr, _ := newCheckout(t, files{"kdev.toml": settings})
	if tr.load(); len(tr.Untrusted()) != 5 || tr.Remote.Cache != "" || tr.Remote.Exec != nil || tr.MayGenerate(&tr.Config.Generators[0]) {
		t.Fatalf("before consent: %v, %v", tr.Untrusted(), tr.Remote)
	}
	tr.grant()
	tr.write(files{"b.cu": ""})
	for _, change := range []struct{ old, new, asks string }{
		{"-DN=1", "-DN=2", ""}, {"kernel =", "# a comment\nkernel =", ""},
		{"tools/g++", "tools/nvcc", "command"}, {"../out", "../else", "publish"}, {"gen.sh", "new.sh", "generator"}, {"run = false", "run = true", "generator"},
		{"a.example", "b.example", "remote-cache"}, {"read_only = true", "read_only = false", "remote-cache"}, {`"srun"`, `"srun", "-x"`, "remote-exec"},
	} {
		tr.write(files{"kdev.toml": strings.Replace(settings, change.old, change.new, 1)})
		asks := ""
		for _, r := range tr.load().Untrusted() {
			asks += string(r.Kind)
		}
		if asks != change.asks {
			t.Errorf("%s asks for %q, want %q", change.new, asks, change.asks)
		}
	}
}

func TestARelativePathEntryIsNotTheUsersOwn(t *testing.T) {
	tr, own := newCheckout(t, files{"build.sh": ""})
	tr.Env = append(tr.Env, "PATH=:"+own)
	tr.load().same("with only a script", []string{tr.kernel("a.cu").Blocked}, "")
	if tr.save("g++", ""); !strings.Contains(tr.kernel("a.cu").Blocked, "PATH holds g++") {
		t.Errorf("blocked by %q", tr.kernel("a.cu").Blocked)
	}
	tr.Env = append(tr.Env, "PATH="+tr.path("tools"))
	tr.load().same("an activated environment in the tree", []string{tr.kernel("a.cu").Blocked}, "")
}

func TestRecordedCommandsNeedNoConsent(t *testing.T) {
	tr, _ := newCheckout(t, files{compdb.FileName: database("tools/nvcc -c -o a.o a.cu")})
	tr.must(recorded.Save(tr.StateDir, recorded.Command{
		Dir: tr.Root, Args: []string{"tools/nvcc", "-c", "-o", "a.o", "a.cu"}, Source: tr.path("a.cu"), Output: tr.path("a.o"),
	}))
	if tr.load().wantOrigin("a.cu", model.Recorded); len(tr.Requests) > 0 {
		t.Errorf("it asks for %v", tr.Requests)
	}
}

func TestOnlyASoundFileOutsideTheTreeGrants(t *testing.T) {
	tr, _ := newCheckout(t, files{"kdev.toml": "trust = ['tools']", compdb.FileName: database("tools/nvcc -c a.cu")})
	tr.load().wantNotice("cannot trust itself")
	tr.grant()
	granted, err := os.ReadFile(tr.Consent.Path)
	tr.must(err)
	tr.write(files{"kdev/trust/" + filepath.Base(tr.Consent.Path): string(granted)})
	for text, refusesToStore := range map[string]bool{string(granted[:20]): false, strings.Replace(string(granted), `"format":1`, `"format":2`, 1): true} {
		tr.must(os.WriteFile(tr.Consent.Path, []byte(text), 0o600))
		if tr.load(); len(tr.Untrusted()) != 1 || (tr.Consent.Grant(nil) != nil) != refusesToStore {
			t.Errorf("%s: untrusted %v, error %v", text, tr.Untrusted(), tr.Consent.Err)
		}
	}
	tr.Env = append(tr.Env, "XDG_STATE_HOME="+tr.Root)
	tr.load().wantNotice("stored outside the project")
	if len(tr.Untrusted()) != 1 {
		t.Error("a file in the tree granted consent")
	}
}

func TestATargetCannotHoldAShellCommand(t *testing.T) {
	for _, arch := range []string{"gfx90a$(id)", "sm_90`id`", "gfx90a|id"} {
		if tr, _ := newCheckout(t, files{"kdev.toml": "arch = '" + arch + "'"}); tr.tryLoad() == nil {
			t.Errorf("%s is accepted", arch)
		}
	}
}
