package gpubin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestOnlyRealChangesShow(t *testing.T) {
	var many, renamed []string
	for i := range 400 {
		many, renamed = append(many, fmt.Sprintf("FMUL R%d, R%d, %d", i+1, i, i)), append(renamed, fmt.Sprintf("FMUL R%d, R%d, %d", i+2, i+1, i))
		if i%2 == 0 {
			renamed = append(renamed, "NOP")
		}
	}
	for name, c := range map[string]struct {
		before, after  string
		removed, added int
	}{
		"renamed":          {"MOV R1, 1;FMUL R2, R1.reuse, R1;EXIT", "MOV R5, 1;FMUL R6, R5, R5;NOP;EXIT", 0, 1},
		"rescheduled":      {"MOV R1, 1;MOV R2, 2;FMUL R3, R1, R2", "MOV R1, 2;MOV R2, 1;FMUL R3, R2, R1;NOP", 0, 1},
		"operands swapped": {"MOV R1, 1;MOV R2, 2;FADD R3, R1, -R2", "NOP;MOV R1, 1;MOV R2, 2;FADD R3, R2, -R1", 1, 2},
		"half of a result": {"LDG.E.64 R2, [R0];STS [RZ], R2", "NOP;LDG.E.64 R2, [R0];STS [RZ], R3", 1, 2},
		"across a barrier": {"LDS R1, [RZ];BAR.SYNC 0x0;MOV R2, 2", "BAR.SYNC 0x0;LDS R1, [RZ];MOV R2, 2;NOP", 1, 2},
		"another input":    {"v_mul_f32 v2, v0, v0", "s_nop 0;v_mul_f32 v2, v1, v1", 1, 2},
		"names alone":      {"MOV R1, 1", "MOV R2, 1", 1, 1},
		"ids":              {"%v1a2 = OpLoad %float %x;OpStore %y %v1a2", "OpNop;%v1a2_2 = OpLoad %float %x;OpStore %y %v1a2_2", 0, 1},
		"a constant's id":  {"OpStore %y %uint_1", "OpNop;OpStore %y %uint_2", 1, 2},
		"hundreds":         {"MOV R0, 0;" + strings.Join(many, ";"), "MOV R1, 0;" + strings.Join(renamed, ";"), 0, 200},
	} {
		of := func(text string) []Listing {
			return []Listing{{Name: "f", Symbol: "f", Lines: strings.Split(text, ";")}}
		}
		if d := Diff(of(c.before), of(c.after))[0]; d.Removed != c.removed || d.Added != c.added {
			t.Errorf("%s: -%d +%d\n%s", name, d.Removed, d.Added, d.Unified)
		}
	}
}

func TestInstancesArePairedWithTheNearest(t *testing.T) {
	of := func(arguments ...string) *Binary {
		b := &Binary{}
		for _, a := range arguments {
			symbol := "_Z1kI" + a + "Evv"
			b.Functions = append(b.Functions, model.Function{Name: Demangle(symbol), Symbol: symbol})
		}
		return b
	}
	var got []string
	for _, d := range Compare(of("fLi8E", "fLi16E", "dLi8E", "iLi1E"), of("dLi64E", "fLi32E", "fLi128E", "iLi1E", "cLi2E")) {
		if d.Before != nil {
			got = append(got, d.Before.Name[7:len(d.Before.Name)-3]+" "+string(d.Change))
		}
		got = append(got, d.Name[7:len(d.Name)-3]+";")
	}
	const want = "char, 2; double, 8 changed double, 64; float, 16 changed float, 128; float, 8 changed float, 32; int, 1 same int, 1;"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", strings.Join(got, " "))
	}
}

func TestLongNamesKeepWhatDiffers(t *testing.T) {
	name := func(tile, stages int) string {
		shape := fmt.Sprintf("lib::Shape<128, %d, 64>", tile)
		return fmt.Sprintf("void lib::device_kernel<lib::Gemm<lib::Mainloop<lib::Policy<%d, true>, %s, half>, lib::Epilogue<%s, float> > >(lib::Params)", stages, shape, shape)
	}
	for want, peers := range map[string][]string{
		"device_kernel":                   nil,
		"device_kernel<Shape<…, 128, …>>": {name(256, 4)},
		"device_kernel<Policy<4, …>>":     {name(128, 5)},
	} {
		names := Labeler{}
		for _, peer := range append(peers, name(128, 4)) {
			names.Add(peer)
		}
		if got := names.Label(name(128, 4)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNewSpillsAreNeverLeftOut(t *testing.T) {
	spill := func(name string, before, after int) model.Delta {
		return model.Delta{Function: model.Function{Name: name, Symbol: name, Spills: after}, Change: model.Changed, Before: &model.Function{Spills: before}}
	}
	got := Summarize([]model.Delta{spill("a", 900, 0), spill("b", 800, 0), spill("c", 0, 4), spill("d", 4, 12), {Function: model.Function{Name: "e", Symbol: "e", Spills: 16}, Change: model.Added}})
	if want := "4 functions changed, 1 added, e 0 → 16 bytes spilled, d 4 → 12 bytes spilled, new spills in 1 more"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestKindsOfInstruction(t *testing.T) {
	for line, want := range map[string]string{
		"@P0 LDG.E.LTC128B.128 R4, [R2]": "load global 128", "LDG.E.U8 R1, [R2]": "load global 8", "STL.64 [R1], R2": "store local 64",
		"LDSM.16.M88.4 R4, [R0]": "load shared 128", "HGMMA.64x128x16.F32 R24": "tensor", "LDGSTS.E.128 [R1]": "async copy",
		"BAR.SYNC 0x0": "barrier", "REDUX UR4, R0": "", "global_load_dwordx4 v[0:3]": "load global 128", "ds_read2_b64 v[0:3]": "load shared 128",
		"global_store_short v0": "store global 16", "v_mfma_f32_32x32x8f16 a[0:15]": "tensor", "s_cbranch_execz .L1": "branch",
		"ld.global.nc.v4.f32 {%f1};": "load global 128", "st.shared.u16 [%r1];": "store shared 16", "%v1 = OpLoad %float %x": "load",
	} {
		mix := MixOf(Listing{Arch: "sm_90", Lines: []string{"// 8 registers", ".L1:", line}})
		if mix[AllInstructions] != 1 || want != "" && mix[want] != 1 || want == "" && len(mix) != 1 {
			t.Errorf("%s: %v", line, mix)
		}
	}
}
