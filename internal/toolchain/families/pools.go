package families

import (
	"context"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
	"github.com/kdev-tools/kdev/internal/toolchain/nvrtc"
)

// NewCompilerPool returns the compilers that a server keeps loaded.
func NewCompilerPool(store *cache.Store) toolchain.CompilerPool {
	return pools{nvrtc.NewPool(store), nvcc.NewCheckpoints(store)}
}

// pools joins those of several families. Each attaches only to its own jobs.
type pools []toolchain.CompilerPool

func (all pools) Attach(job *toolchain.Job) *toolchain.Job {
	for _, pool := range all {
		job = pool.Attach(job)
	}
	return job
}

func (all pools) Idle(ctx context.Context) {
	for _, pool := range all {
		pool.Idle(ctx)
	}
}

func (all pools) Close() {
	for _, pool := range all {
		pool.Close()
	}
}
