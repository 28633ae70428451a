package record

import "time"

// LastChange is the latest moment at which a file can have changed, by the file system's clock.
// For anything but a file, that is now.
func LastChange(path string) time.Time {
	st := stat(path, false)
	if st.fileType != file {
		return time.Now()
	}
	return latest(st.Changed)
}

func latest(changed int64) time.Time {
	if changed%1e9 == 0 { // The file system counts whole seconds.
		return time.Unix(0, changed).Add(stampTrustAge)
	}
	return time.Unix(0, changed).Add(tick)
}

// ChangedSince reports whether a file, a link or the names in a folder may have changed since a
// moment. What is not there has.
func ChangedSince(path string, moment time.Time) bool {
	link, target := stat(path, false), stat(path, true)
	return target.fileType == none || latest(max(link.Changed, target.Changed)).After(moment)
}

// LastChange is the latest LastChange of a source, and of the files that some facts are about.
func (s *StatCache) LastChange(source string, facts []Fact) time.Time {
	changeOf := func(path string) time.Time {
		if st := s.stat(path); st.fileType == file {
			return latest(st.Changed)
		}
		return time.Now()
	}
	last := changeOf(source)
	for i := range facts {
		if !facts[i].IsFile() {
			continue
		}
		if changed := changeOf(facts[i].Path); changed.After(last) {
			last = changed
		}
	}
	return last
}
