package record

import "time"

// LastChange is the latest moment at which a file can have changed, by the file system's clock.
// For anything but a file, that is now.
func LastChange(path string) time.Time {
	st := stat(path, false)
	if st.fileType != file {
		return time.Now()
	}
	if st.Changed%1e9 == 0 { // The file system counts whole seconds.
		return time.Unix(0, st.Changed).Add(settleTime)
	}
	return time.Unix(0, st.Changed).Add(tick)
}
