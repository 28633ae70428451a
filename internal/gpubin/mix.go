package gpubin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/model"
)

// AllInstructions is the kind that counts every instruction.
const AllInstructions = "instructions"

// MixOf counts the instructions of a listing in any format.
func MixOf(l Listing) model.Mix {
	mix := model.Mix{}
	for _, line := range l.Lines {
		if _, value, assigns := strings.Cut(line, " = "); assigns {
			line = value
		}
		op := strings.TrimSuffix(operation(line), ";")
		if op == "" || strings.ContainsAny(op[:1], "./{}()") || strings.HasSuffix(op, ":") || slices.Contains([]string{"define", "label", "OpLabel"}, op) {
			continue
		}
		mix[AllInstructions]++
		if kind := classify(op, l.Arch); kind != "" {
			mix[kind]++
		}
	}
	return mix
}

// mixRule gives the kind of the operations that match. A load or a store gets its width added.
type mixRule struct {
	operations *regexp.Regexp
	kind       string
}

// mixRules cover SASS (upper case), AMD (with underscores), PTX (with dots), SPIR-V (Op) and LLVM IR. The first match wins.
var mixRules = sync.OnceValue(func() (rules []mixRule) {
	for rule := range slices.Chunk([]string{
		"tensor", `[A-Z]*MMA\b|v_(?:mfma|smfmac|wmma|swmmac)|(?:w|wg)?mma\.(?:sync|sp|mma)|tcgen05\.mma|OpCooperativeMatrixMulAdd`,
		"async copy", `LDGSTS|UTMA(?:LDG|STG|REDG)|UBLKCP|cp\.async\.(?:ca|cg|bulk\.(?:tensor|shared|global))`,
		"atomic", `ATOM|REDG?\b|\w+_atomic|ds_(?:add|sub|min|max|and|or|xor|inc|dec|cmpst|wrxchg)|atom\.|red\.|OpAtomic|atomicrmw|cmpxchg`,
		"barrier", `BAR\b|MEMBAR|SYNCS|UCGABAR|s_barrier|bar\.|barrier\.|mbarrier|membar|fence|Op(?:Control|Memory)Barrier`,
		"branch", `BRA\b|BRXU?\b|JM[PX]|s_c?branch|bra\b|brx|OpBranch|OpSwitch|br$|switch$`,
		"call", `CALL|s_swappc|call\b|OpFunctionCall`,
		"shuffle", `SHFL|shfl\.|ds_(?:b?permute|swizzle)`,
		"load global", `LDG\b|global_load|ld\S*\.global`,
		"store global", `STG\b|global_store|st\S*\.global`,
		"load shared", `LDSM?\b|ds_(?:read|load)|ld\S*\.shared`,
		"store shared", `STSM?\b|ds_(?:write|store)|st\S*\.shared`,
		"load local", `LDL\b|scratch_load|ld\S*\.local`,
		"store local", `STL\b|scratch_store|st\S*\.local`,
		"load constant", `U?LDCU?\b|s_(?:buffer_)?load|ld\.(?:const|param)`,
		"load buffer", `t?buffer_load`,
		"store buffer", `t?buffer_store`,
		"load generic", `LD\b|flat_load|ld\.`,
		"store generic", `ST\b|flat_store|st\.`,
		"load", `OpLoad|load$`,
		"store", `OpStore|store$`,
	}, 2) {
		rules = append(rules, mixRule{regexp.MustCompile("^(?:" + rule[1] + ")"), rule[0]})
	}
	return rules
})

func classify(op, arch string) string {
	for _, rule := range mixRules() {
		switch {
		case !rule.operations.MatchString(op):
		case strings.HasPrefix(rule.kind, "load "), strings.HasPrefix(rule.kind, "store "):
			return rule.kind + " " + strconv.Itoa(accessBits(op, strings.HasPrefix(arch, "sm_")))
		default:
			return rule.kind
		}
	}
	return ""
}

// accessBits is how much one thread loads or stores.
func accessBits(op string, sass bool) int {
	bits, count := 32, 1
	words := strings.FieldsFunc(strings.ToLower(op), func(r rune) bool { return r == '.' || r == '_' })
	matrices := words[0] == "ldsm" || words[0] == "stsm" || strings.HasSuffix(words[0], "matrix") // Each gives a thread 32 bits.
	for _, word := range words[1:] {
		kind := strings.TrimRight(word, "0123456789")
		n, _ := strconv.Atoi(word[len(kind):])
		switch {
		case matrices:
			if (kind == "" || kind == "x") && n <= 4 {
				count = max(n, 1)
			}
		case kind == "dwordx", kind == "v" && n > 0:
			count = n
		case strings.HasPrefix(word, "read2"), strings.HasPrefix(word, "write2"), word == "2addr":
			count = 2
		case strings.HasSuffix(word, "byte"):
			bits = 8
		case strings.HasSuffix(word, "short"):
			bits = 16
		case n > 0 && (kind == "" && sass || len(kind) == 1 && strings.Contains("busif", kind)):
			bits = n
		}
	}
	return bits * count
}
