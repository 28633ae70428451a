package record

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

type noMemory struct{}

func (noMemory) Load(digest.Sum) ([]byte, bool) { return nil, false }
func (noMemory) Store(digest.Sum, []byte)       {}

func TestWhatEachChangeDoesToARecord(t *testing.T) {
	const tree = `mkdir inc v1 v2 bin listed 'set[1]'; echo 'int a; // one' > a.h; echo x > data; ln -s v1 link; touch v1/f v2/f
		echo 'exec cc $SITE_FLAGS' > tool; touch bin/cc; chmod +x bin/cc`
	for _, c := range []struct {
		script, env string
		level       Level
		why         string
	}{
		{script: "touch a.h unrelated inc/other.h"},
		{script: "sed -i s/one/two/ a.h", level: Cosmetic, why: "a.h changed only in comments"},
		{script: "cp -p a.h old; sed -i s/a/b/ a.h; touch -r old a.h", level: Changed, why: "a.h changed"},
		{script: "rm a.h", level: Changed, why: "a.h is gone"},
		{script: "echo '// x' >> data", level: Changed, why: "data changed"},
		{script: "touch inc/a.h", level: Changed, why: "inc/a.h appeared"},
		{script: "mkdir deep", level: Changed, why: "deep appeared"},
		{script: "ln -sfn v2 link", level: Changed, why: "link leads somewhere else"},
		{script: "touch listed/new", level: Changed, why: "listed/* matches other files"},
		{script: "touch 'set[1]/new'", level: Changed, why: "set[1]/* matches other files"},
		{script: "echo >> tool", level: Changed, why: "tool was replaced"},
		{script: "cp bin/cc inc/cc", level: Changed, why: "cc is found elsewhere on PATH"},
		{env: "SITE_FLAGS=-O1", level: Changed, why: "$SITE_FLAGS has another value"},
		{env: "LD_PRELOAD=x.so", level: Changed, why: "$LD_PRELOAD has another value"},
		{env: "OTHER_FLAGS=-O1"},
		{env: "HOME=/elsewhere"},
	} {
		t.Run(c.script+c.env, func(t *testing.T) {
			t.Parallel()
			root := filesys.Real(t.TempDir())
			run := func(script string) {
				if out, err := exec.Command("sh", "-ec", "cd \"$0\";"+script, root).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			in := func(names string) []string {
				return strings.Split(root+"/"+strings.ReplaceAll(names, " ", "\n"+root+"/"), "\n")
			}
			run(tree)
			cmd, paths, stats := toolchain.Command{Dir: root, Env: []string{"PATH=inc:bin"}}, PathMap{Root: root}, NewDisk(noMemory{}).NewStatCache()
			whole := stats.Describe(&toolchain.Preprocessed{Inputs: toolchain.Inputs{Sources: in("a.h"), Absent: in("inc/a.h deep/er/a.h"), Links: in("link")}}, nil, paths).Record
			whole.Add(stats.DescribeTools(toolchain.Inputs{
				Data: in("data"), Tools: in("tool"), Listings: in("listed set[1]"), Programs: []toolchain.Program{{Name: "cc", Path: root + "/bin/cc"}},
			}, cmd.Env, paths).Record)
			facts, err := Decode(Encode(whole.Inside, paths), paths)
			if err != nil {
				t.Fatal(err)
			}
			run(c.script)
			cmd.Env = append(cmd.Env, c.env)
			got := NewDisk(noMemory{}).NewStatCache().Compare(facts, cmd)
			if why := Explain(root, got.Changes); max(got.Level, Restamped) != max(c.level, Restamped) || why != c.why {
				t.Errorf("got level %d, %q; want %d, %q", got.Level, why, c.level, c.why)
			}
		})
	}
}

func TestOnlyAClearAnswerProvesAbsence(t *testing.T) {
	for err, want := range map[unix.Errno]fileType{unix.ENOENT: none, unix.ENOTDIR: none, unix.EIO: broken, unix.ESTALE: broken, unix.EACCES: broken} {
		if got := typeAfter(err); got != want {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
}

func TestALetterCountsOnlyWhereItCanBeAVariable(t *testing.T) {
	for _, c := range []struct {
		path, text string
		counts     bool
	}{
		{"stdc-predef.h", "/* Copyright (C) 1991\n   The GNU C Library */", false},
		{"Temp.pm", "=head1 NAME\nC<$fh> is a handle\nset the C<TMPDIR> environment variable", false},
		{"hipcc.pl", "my $need = 0; # add C flags\nif ($arg =~ /\\.C$/) {", false},
		{"wrapper", "# Copyright (C) 2024\r\nexec cc", false},
		{"wrapper", "exec cc -DV=$C", true},
		{"wrapper", "let v=C*2", true},
		{"wrapper", "cat <<END\n# define V $((C*2))\nEND", true},
		{"wrapper.py", "for name in ['B', 'C']:\n  use(os.environ[name])", true},
		{"wrapper.js", "use(process.env.C)", true},
		{"Flags.pm", "return $ENV{C};", true},
	} {
		if got := slices.Contains(namesInText(c.path, []byte(c.text)), "C"); got != c.counts {
			t.Errorf("%s, %q: got %t", c.path, c.text, got)
		}
	}
}
