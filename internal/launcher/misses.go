package launcher

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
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
	Misses []Miss `json:"misses"`
}

const (
	// maxMisses is more than anyone reads, and small enough to rewrite after each compile.
	maxMisses = 100
	// missWait bounds what a suspended launcher can cost the others: past it, a miss goes unlogged.
	missWait = time.Second
)

func missFile(stateDir string) statefile.File[missLog] {
	return statefile.File[missLog]{Path: filepath.Join(stateDir, "misses.json"), Format: 1}
}

// RecentMisses returns the launcher's last misses in a project, the newest first.
func RecentMisses(stateDir string) []Miss {
	log, _ := missFile(stateDir).Load() // One that cannot be read has none.
	return log.Misses
}

// logMiss is best effort.
func logMiss(stateDir string, miss Miss) {
	ctx, cancel := context.WithTimeout(context.Background(), missWait)
	defer cancel()
	_ = os.MkdirAll(stateDir, 0o700)
	file := missFile(stateDir)
	lock := flock.New(file.Path + ".lock")
	defer func() { _ = lock.Close() }()
	if held, _ := lock.TryLockContext(ctx, time.Millisecond); !held {
		return
	}
	miss.Time = time.Now()
	earlier := RecentMisses(stateDir)
	debuglog.Ignore(file.Save(missLog{append([]Miss{miss}, lists.First(earlier, maxMisses-1)...)}), "log a miss")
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
