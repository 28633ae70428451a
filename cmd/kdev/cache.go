package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func cacheCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use: "cache", Short: "Inspect and look after the cache", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("cache needs one of stats, gc, verify, clear, captures, export and import")}
		},
	}
	add := func(use, short string, operands int, run func(store *cache.Store, args []string) error) {
		root.AddCommand(a.jsonFlag(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(operands), RunE: func(_ *cobra.Command, args []string) error {
			if err := a.locate(); err != nil {
				return err
			}
			return run(a.options.Store, args)
		}}))
	}
	add("stats", "Show its size, entries and counters", 0, a.cacheStats)
	add("gc", "Shrink it to its cap now", 0, a.cacheGC)
	add("verify", "Check every file, and remove the damaged ones", 0, a.cacheVerify)
	add("clear", "Remove every entry and capture", 0, a.cacheClear)
	add("export FILE", "Write the finished results to an archive", 1, a.cacheExport)
	add("import FILE", "Add the good entries of an archive", 1, a.cacheImport)
	root.AddCommand(capturesCommand(a))
	return root
}

func (a *app) cacheLimit() (int64, error) {
	cfg, err := workspace.LoadConfig(a.options.Root)
	if err != nil {
		return 0, err
	}
	return workspace.CacheLimit(a.env, cfg)
}

type statsReport struct {
	cache.Stats
	Limit    int64           `json:"limit"`
	Counters engine.Tally    `json:"counters"`
	Misses   []launcher.Miss `json:"misses"`
	Captures []listedCapture `json:"captures,omitempty"` // of this project
}

func (a *app) cacheStats(store *cache.Store, _ []string) error {
	stats, err := store.Stats()
	if err != nil {
		return err
	}
	report := statsReport{Stats: stats, Counters: store.Counters()}
	report.Misses = append([]launcher.Miss{}, launcher.RecentMisses(a.stateDir())...)
	report.Captures = listCaptures(capture.List(store, a.stateDir()))
	if report.Limit, err = a.cacheLimit(); err != nil {
		return err
	}
	if a.json {
		return printJSON(a, report)
	}
	a.printf("%s\n%s of %s, %d results, %s of history\n", printable(stats.Dir), view.Size(stats.Size), view.Size(report.Limit), stats.Entries[cache.Result], view.Size(stats.History))
	a.printf("%s of compiling saved\n", view.Duration(report.Counters.Saved()))
	for _, counter := range slices.Sorted(maps.Keys(report.Counters)) {
		if counter != engine.SavedMilliseconds {
			a.printf("%8d %s\n", report.Counters[counter], printable(string(counter)))
		}
	}
	if len(report.Captures) > 0 {
		a.printf("%s of this project; `kdev cache captures` lists them\n", model.Plural(len(report.Captures), "capture"))
	}
	if len(report.Misses) > 0 {
		a.printf("the last compiles that a build waited for:\n")
	}
	const maxMisses = 10
	for _, miss := range view.First(report.Misses, maxMisses).Shown {
		a.printf("  %s %s: %s\n", miss.Time.Format(time.DateTime), printable(miss.Source), printable(miss.Reason))
	}
	return nil
}

func (a *app) cacheGC(store *cache.Store, _ []string) error {
	limit, err := a.cacheLimit()
	if err != nil {
		return err
	}
	store.Sweep()
	switch report, err := store.GC(limit); {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, report)
	default:
		a.printf("freed %s in %d entries; %s of %s is in use\n", view.Size(report.Freed), report.Entries, view.Size(report.Size), view.Size(limit))
		return nil
	}
}

func (a *app) cacheVerify(store *cache.Store, _ []string) error {
	switch report, err := store.Verify(); {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, report)
	default:
		for _, damaged := range report.Damaged {
			a.printf("removed %s: %s\n", printable(damaged.Path), damaged.Cause)
		}
		a.printf("checked %d entries and %d files: %d damaged\n", report.Entries, report.Blobs, len(report.Damaged))
		return nil
	}
}

func (a *app) cacheClear(store *cache.Store, args []string) error {
	if err := query.ClearCache(store); err != nil {
		return err
	}
	a.alertServer(context.Background())
	if a.json {
		return a.cacheStats(store, args)
	}
	a.printf("cleared %s\n", printable(store.Dir()))
	return nil
}

func (a *app) cacheExport(store *cache.Store, args []string) error {
	if !cache.Replaceable(args[0]) {
		return usageError{fmt.Errorf("%s is not an export of kdev's, and would be lost; name another file, or remove it first", args[0])}
	}
	file, err := renameio.NewPendingFile(args[0])
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	report, err := store.Export(file, engine.Portable)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, report)
	}
	a.printf("exported %d entries (%s) to %s; skipped %d damaged or unfinished\n", report.Entries, view.Size(report.Size), printable(args[0]), report.Skipped)
	return nil
}

func (a *app) cacheImport(store *cache.Store, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return usageError{err}
	}
	defer func() { _ = file.Close() }()
	report, err := store.Import(file, engine.Portable)
	if err != nil {
		return err
	}
	if report.Truncated {
		a.note("the archive breaks off; the entries before the break were imported")
	}
	if a.json {
		return printJSON(a, report)
	}
	dropped := report.Dropped
	a.printf("imported %d entries; %d were there; dropped %d", report.Entries, report.Present, dropped.Total())
	if dropped.Total() > 0 {
		a.printf(" (%d unfinished, %d damaged, %d outside the cache, %d invalid)", dropped.Unfinished, dropped.Damaged, dropped.Outside, dropped.Invalid)
	}
	a.printf("\n")
	return nil
}
