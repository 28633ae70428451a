// Package thread lends threads to work that leaves them unfit for anything else.
package thread

import (
	"os"
	"runtime"
	"syscall"
)

// Disposable runs work on a thread that ends afterwards, and waits for it.
func Disposable(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if syscall.Gettid() != os.Getpid() {
			work()
			return
		}
		// The main thread cannot end. Holding it sends the retry elsewhere.
		defer runtime.UnlockOSThread()
		Disposable(work)
	}()
	<-done
}
