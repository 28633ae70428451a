package remote_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// slurm is a real cluster of one node on loopback, which runs as the user of the test.
type slurm struct{ env []string }

const slurmConf = `ClusterName=kdev
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port1}
SlurmdPort={port2}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={dir}/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={dir}
SlurmdSpoolDir={dir}
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=16
PartitionName=main Nodes=n1 Default=YES State=UP
PartitionName=closed Nodes=n1 State=DOWN
`

func startSlurm(t testing.TB) *slurm {
	t.Helper()
	dir, err := os.MkdirTemp("", "slurm") // t.TempDir is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	me, err := user.Current()
	must(t, err)
	host, _, _ := strings.Cut(hostname(t), ".")
	conf := filepath.Join(dir, "slurm.conf")
	values := strings.NewReplacer("{host}", host, "{port1}", freePort(t), "{port2}", freePort(t), "{user}", me.Username, "{dir}", dir)
	must(t, os.WriteFile(conf, []byte(values.Replace(slurmConf)), 0o600))
	must(t, os.WriteFile(dir+"/key", []byte(rand.Text()+rand.Text()), 0o600))
	s := &slurm{env: []string{"SLURM_CONF=" + conf}}

	s.daemon(t, "munged", "--foreground", "--force", "--socket="+dir+"/munge", "--key-file="+dir+"/key", "--pid-file="+dir+"/munged.pid", "--seed-file="+dir+"/seed")
	eventually(t, "munged", func() bool { return s.command("munge", "--no-input", "--socket="+dir+"/munge").Run() == nil })
	s.daemon(t, "slurmctld", "-D")
	s.daemon(t, "slurmd", "-D", "-N", "n1")
	eventually(t, "an idle node", func() bool { return s.ask("sinfo", "-h", "-p", "main", "-o", "%t") == "idle" })
	return s
}

func (s *slurm) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = environment(s.env...)
	return cmd
}

func (s *slurm) daemon(t testing.TB, args ...string) {
	t.Helper()
	var log strings.Builder
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, poll
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("%s:\n%s", args[0], &log)
		}
	})
}

func (s *slurm) ask(args ...string) string {
	out, err := s.command(args...).Output()
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(out))
}

// jobs lists the states of the jobs with a name that have not ended.
func (s *slurm) jobs(name string) string { return s.ask("squeue", "-h", "-n", name, "-o", "%T") }

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
