package launcher

import (
	"context"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// build is engine.Build, with the project's shared cache if it has one that the user trusts.
func (l *launch) build() (*engine.Result, error) {
	req := l.request(l.job)
	var shared *remote.Cache
	if cfg, err := workspace.LoadConfig(l.Root); err == nil { // Other commands report a bad one.
		allowed := project.AllowedRemote(cfg.Remote, trust.Load(l.Root, l.job.Command.Getenv))
		shared = remote.NewCache(remote.CacheOptions{Store: l.store, Config: allowed, Env: l.job.Command.Env, Brief: true})
	}
	if shared == nil {
		return engine.New(l.store).Build(context.Background(), req)
	}
	req.Shared = shared
	result, err := engine.New(l.store).Build(context.Background(), req)
	if err == nil {
		// The build waits for this process, so an upload may add only a little to the compile.
		ctx, cancel := context.WithTimeout(context.Background(), max(time.Second, result.Duration/10))
		defer cancel()
		shared.Flush(ctx)
	}
	l.notice = shared.Notice()
	return result, err
}
