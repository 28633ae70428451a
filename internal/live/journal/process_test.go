package journal

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

const (
	started  = `{"event":"process","pid":7,"command":"app\u0000-n\u0000"}` + "\n"
	loaded   = `{"event":"module","module":1,"api":"cuda"}` + "\n"
	launched = `{"event":"function","function":0,"module":1,"name":"k"}` + "\n"
)

// write gives a process's folder a log, and a table with a header and one slot for each count of launches.
func write(t *testing.T, folder, log string, head header, launches ...uint64) {
	t.Helper()
	table := make([]byte, slotSize*(1+len(launches)))
	if _, err := binary.Encode(table, binary.NativeEndian, head); err != nil {
		t.Fatal(err)
	}
	for i, count := range launches {
		binary.NativeEndian.PutUint64(table[slotSize*(1+i):], count)
	}
	for name, content := range map[string][]byte{"log": []byte(log), tableName: table} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestALineCountsOnceItIsWhole(t *testing.T) {
	p := &Process{Folder: t.TempDir()}
	write(t, p.Folder, started+loaded+launched[:20], header{Format: format}, 3)
	if !p.Update() || len(p.Functions) != 0 || p.Lost {
		t.Fatalf("after half a line: %+v", p)
	}
	write(t, p.Folder, started+loaded+launched, header{Format: format}, 3)
	if !p.Update() || len(p.Functions) != 1 || p.Functions[0].Launches() != 3 || p.Lost || p.Running || len(p.Args()) != 2 {
		t.Fatalf("after all of it: %+v", p)
	}
}

func TestARecordWithAGapIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		log      string
		lost     uint32
		launches []uint64
	}{
		"the observer says so":      {started, 1, nil},
		"a function with no module": {started + launched, 0, []uint64{1}},
		"a function with no slot":   {started + loaded + launched, 0, nil},
		"a shape with no function":  {started + `{"event":"shape","function":4}` + "\n", 0, nil},
		"a damaged line":            {started + "{\x00\x00\n", 0, nil},
	} {
		p := &Process{Folder: t.TempDir()}
		write(t, p.Folder, c.log, header{Format: format, Lost: c.lost}, c.launches...)
		if !p.Update() || !p.Lost {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestANewerFormatIsPassedOver(t *testing.T) {
	p := &Process{Folder: t.TempDir()}
	write(t, p.Folder, started, header{Format: format + 1})
	if p.Update() {
		t.Errorf("it was read: %+v", p)
	}
}
