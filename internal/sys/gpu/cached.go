package gpu

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	memoFile    = "gpus.json"
	memoVersion = 2
	// memoAnswers lets the nodes of a cluster share one home folder.
	memoAnswers = 32
	// A failed detection is soon tried again, since drivers get mended without
	// a reboot, but not by every command, since it may have been a timeout.
	failureLifetime = time.Minute
	answerLifetime  = 24 * time.Hour
)

type memo struct {
	Version int      `json:"version"`
	Answers []answer `json:"answers"` // newest first
}

type answer struct {
	Key     string         `json:"key"`
	Expires int64          `json:"expires"` // Unix time
	Devices []model.Device `json:"devices"`
}

// DetectCached is Detect with the answer remembered in the folder dir, because
// nvidia-smi can take seconds. If dir cannot be used, it only detects.
func DetectCached(ctx context.Context, env []string, dir string) []model.Device {
	environ := environment(env)
	tools := []string{environ.find(smiTool), amdTool(environ)}
	if tools[0] == "" && tools[1] == "" {
		return Detect(ctx, env)
	}
	path, key, now := filepath.Join(dir, memoFile), memoKey(environ, tools), time.Now()
	var old memo
	text, _ := os.ReadFile(path)
	if err := json.Unmarshal(text, &old); err != nil || old.Version != memoVersion {
		old.Answers = nil
	}
	old.Answers = slices.DeleteFunc(old.Answers, func(a answer) bool { return a.Expires <= now.Unix() })
	if i := slices.IndexFunc(old.Answers, func(a answer) bool { return a.Key == key }); i >= 0 {
		return old.Answers[i].Devices
	}
	devices, err := detect(ctx, environ)
	lifetime := answerLifetime
	if err != nil {
		lifetime = failureLifetime
	}
	if ctx.Err() == nil && old.Version <= memoVersion {
		answers := slices.Insert(old.Answers, 0, answer{key, now.Add(lifetime).Unix(), devices})
		_ = memo{memoVersion, answers[:min(len(answers), memoAnswers)]}.save(path)
	}
	return devices
}

func (m memo) save(path string) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// memoKey covers all that can change the answer. Containers and cluster jobs
// share a boot but see different GPUs.
func memoKey(env environ, tools []string) string {
	hash := sha256.New()
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	driver, _ := os.ReadFile("/sys/module/nvidia/version")
	nodes, _ := filepath.Glob("/dev/nvidia[0-9]*")
	_, _ = fmt.Fprintf(hash, "%q %q %q %q\n", host, boot, driver, nodes)
	for _, tool := range tools {
		if info, err := os.Stat(tool); err == nil {
			_, _ = fmt.Fprintf(hash, "%q %d %d\n", tool, info.Size(), info.ModTime().UnixNano())
		}
	}
	for _, name := range []string{
		"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES", "SLURM_JOB_ID",
		"HSA_OVERRIDE_GFX_VERSION", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
	} {
		value, set := env.lookup(name)
		_, _ = fmt.Fprintf(hash, "%t %q\n", set, value)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
