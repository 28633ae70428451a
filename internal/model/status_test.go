package model

import "testing"

func TestWhatIsAnAllClear(t *testing.T) {
	fresh, guess := &Kernel{Name: "a", State: Fresh}, &Kernel{Name: "b", State: Unavailable, Optional: true}
	for _, c := range []struct {
		name     string
		snapshot Snapshot
		names    []string
		good     bool
	}{
		{"all fresh", Snapshot{Kernels: []*Kernel{fresh}}, nil, true},
		{"one stale", Snapshot{Kernels: []*Kernel{fresh, {Name: "b", State: Stale}}}, nil, false},
		{"one stale that was not asked about", Snapshot{Kernels: []*Kernel{fresh, {Name: "b", State: Stale}}}, []string{"a"}, true},
		{"a guess that cannot be built", Snapshot{Kernels: []*Kernel{fresh, guess}}, nil, true},
		{"that guess by name", Snapshot{Kernels: []*Kernel{fresh, guess}}, []string{"a", "b"}, false},
		{"nothing but that guess", Snapshot{Kernels: []*Kernel{guess}}, nil, false},
		{"a configured kernel that cannot be built", Snapshot{Kernels: []*Kernel{fresh, {Name: "b", State: Unavailable}}}, nil, false},
		{"a generator that was never compared", Snapshot{Kernels: []*Kernel{fresh}, Generators: []Generator{{State: GeneratorUnknown}}}, nil, false},
		{"a doubt, whichever kernel is named", Snapshot{Kernels: []*Kernel{fresh}, Notices: []Notice{{Doubt: true}}}, []string{"a"}, false},
	} {
		c.snapshot.Setup = &Setup{}
		if good := c.snapshot.Status(c.names).Good(c.names != nil); good != c.good {
			t.Errorf("%s: good is %v", c.name, good)
		}
	}
}
