package launcher

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Miss is a compile that a build had to wait for.
type Miss struct {
	Time   time.Time    `json:"time"`
	Source string       `json:"source"`
	Cause  engine.Cause `json:"cause"`
	Reason string       `json:"reason"`
}

type missLog struct {
	Format int    `json:"format"`
	Misses []Miss `json:"misses"`
}

const (
	missFormat = 1
	// maxMisses is more than anyone reads, and small enough to rewrite after each compile.
	maxMisses = 100
	// missWait bounds what a suspended launcher can cost the others: past it, a miss goes unlogged.
	missWait = time.Second
)

func missFile(stateDir string) string { return filepath.Join(stateDir, "misses.json") }

func readMisses(stateDir string) (log missLog) {
	data, _ := os.ReadFile(missFile(stateDir))
	_ = json.Unmarshal(data, &log) // A damaged log starts again.
	return log
}

// RecentMisses returns the launcher's last misses in a project, the newest first.
func RecentMisses(stateDir string) []Miss {
	if log := readMisses(stateDir); log.Format == missFormat {
		return log.Misses
	}
	return nil
}

// logMiss is best effort.
func logMiss(stateDir string, miss Miss) {
	ctx, cancel := context.WithTimeout(context.Background(), missWait)
	defer cancel()
	_ = os.MkdirAll(stateDir, 0o700)
	lock := flock.New(missFile(stateDir) + ".lock")
	defer func() { _ = lock.Close() }()
	if held, _ := lock.TryLockContext(ctx, time.Millisecond); !held {
		return
	}
	log := readMisses(stateDir)
	if log.Format > missFormat {
		return
	}
	miss.Time = time.Now()
	data, _ := json.Marshal(missLog{missFormat, append([]Miss{miss}, log.Misses[:min(len(log.Misses), maxMisses-1)]...)}) // Plain data cannot fail.
	_ = filesys.Replace(missFile(stateDir), bytes.NewReader(data), 0o600)
}

// explain says why a command missed. The engine knows only the past of this very recipe, so a
// new one is compared with the command that made the same output before.
func (l *launch) explain(c recorded.Command, result *engine.Result) string {
	if previous, known := recorded.Previous(l.stateDir, c); known && result.Cause == engine.NewCommand {
		if change := workspace.RecipeChange(previous.Recipe, c.Recipe); change != "" {
			return change
		}
	}
	return result.Reason
}
