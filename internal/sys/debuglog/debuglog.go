// Package debuglog shows why kdev itself did something. Packages log their decisions with slog.Debug.
package debuglog

import (
	"log/slog"
	"os"
)

// Start sends those messages to stderr under KDEV_LOG=debug. Otherwise they go nowhere.
func Start() {
	if os.Getenv("KDEV_LOG") == "debug" {
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("pid", os.Getpid()))
	}
}

// Ignore logs an error, if there is one, that costs the user no more than time. what is the work that failed.
func Ignore(err error, what string) {
	if err != nil {
		slog.Debug("could not "+what, "error", err)
	}
}
