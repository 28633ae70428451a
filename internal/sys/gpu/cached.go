package gpu

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	given := environment(env)
	tools := []string{given.find(smiTool), amdTool(given)}
	if tools[0] == "" && tools[1] == "" {
		return Detect(ctx, env)
	}
	path, key, now := filepath.Join(dir, memoFile), memoKey(given, tools), time.Now()
	var old memo
	text, _ := os.ReadFile(path)
	if err := json.Unmarshal(text, &old); err != nil || old.Version != memoVersion {
		old.Answers = nil
	}
	old.Answers = slices.DeleteFunc(old.Answers, func(a answer) bool { return a.Expires <= now.Unix() })
	if i := slices.IndexFunc(old.Answers, func(a answer) bool { return a.Key == key }); i >= 0 {
		return old.Answers[i].Devices
	}
	devices, err := detect(ctx, given)
	lifetime := answerLifetime
	if err != nil {
		lifetime = failureLifetime
	}
	if ctx.Err() == nil && old.Version <= memoVersion {
		answers := slices.Insert(old.Answers, 0, answer{key, now.Add(lifetime).Unix(), devices})
		text, _ := json.Marshal(memo{memoVersion, lists.First(answers, memoAnswers)}) // Plain data cannot fail.
		debuglog.Ignore(filesys.ReplacePrivate(path, text), "remember the GPUs")
	}
	return devices
}

// memoKey covers all that can change the answer. Containers and cluster jobs
// share a boot but see different GPUs.
func memoKey(env toolEnv, tools []string) string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	driver, _ := os.ReadFile("/sys/module/nvidia/version")
	nodes, _ := filepath.Glob("/dev/nvidia[0-9]*")
	fields := append([]string{host, string(boot), string(driver)}, nodes...)
	for _, tool := range tools {
		if info, err := os.Stat(tool); err == nil {
			fields = append(fields, tool, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	for _, name := range []string{
		"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES", "SLURM_JOB_ID",
		"HSA_OVERRIDE_GFX_VERSION", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
	} {
		value, set := environ.Lookup(env, name)
		fields = append(fields, strconv.FormatBool(set), value)
	}
	return digest.OfFields(fields...).String()
}
