package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// loadResultFormat is part of a remembered result's key.
const loadResultFormat = "load check 1"

// LoadCheck has the driver load a binary, unless the answer for that binary, these GPUs and their driver is remembered.
func LoadCheck(ctx context.Context, w *workspace.Workspace, binary string) (result gpu.LoadResult, err error) {
	sum, err := digest.OfFile(binary)
	if err != nil {
		return result, err
	}
	key := cache.Key(digest.OfFields(loadResultFormat, sum.String(), fmt.Sprint(w.Devices())))
	if entry, err := w.Store.Get(cache.Memo, key); err == nil && json.Unmarshal(entry.Data, &result) == nil {
		return result, nil
	}
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	if result, err = gpu.LoadCheck(ctx, self, binary, w.Env); err == nil && result.Status != gpu.Skipped {
		data, _ := json.Marshal(result)                           // Plain data cannot fail.
		_ = w.Store.Put(cache.Memo, key, cache.Entry{Data: data}) // Losing it only costs another check.
	}
	return result, err
}
