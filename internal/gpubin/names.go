package gpubin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

var (
	// nvcc's module id starts with a hash of the path, then the length of the file's name.
	moduleNamespace = lazyregexp.New(`([0-9]+)(_GLOBAL__N_|_INTERNAL)_?[0-9a-f]{8}_[0-9]+_`)
	staticPrefix    = lazyregexp.New(`__nv_static_([0-9]{1,4})_`)
	// clang marks internal symbols with a hash of the compilation unit's id.
	unitSuffix = lazyregexp.New(`(\.(static|intern|anon|llvm)\.|__(static|intern)__)[0-9a-f]{8,}`)
	// Compilers number these through the whole file, so a new string in one function renames those of the next.
	numberedName = lazyregexp.New(`^(\$str|_?\$_str|\.L\.str|\.str|__unnamed|__local_depot|\$__internal)[$._]*[0-9]+|^(\$__.*)__[0-9]+$`)
)

const unitIDPrefix = "__hip_cuid_"

// Symbol removes from a symbol all that names a build rather than the source.
func Symbol(name string) string {
	if strings.HasPrefix(name, unitIDPrefix) {
		return unitIDPrefix
	}
	if strings.Contains(name, "__nv_static_") {
		name = dropStaticPrefixes(name)
	}
	if strings.Contains(name, "_GLOBAL__N_") || strings.Contains(name, "_INTERNAL") {
		name = dropModuleIDs(name)
	}
	if strings.Contains(name, ".") || strings.Contains(name, "__static__") || strings.Contains(name, "__intern__") {
		name = unitSuffix.Get().ReplaceAllString(name, "")
	}
	if len(name) > 1 && (name[0] == '$' || name[0] == '.' || name[0] == '_' && name[1] != 'Z') {
		name = numberedName.Get().ReplaceAllString(name, "$1$2")
	}
	return name
}

// dropStaticPrefixes removes "__nv_static_LENGTH_ID_", which -rdc puts before internal names.
func dropStaticPrefixes(name string) string {
	var out strings.Builder
	for {
		at := staticPrefix.Get().FindStringSubmatchIndex(name)
		if at == nil {
			return out.String() + name
		}
		length, _ := strconv.Atoi(name[at[2]:at[3]])
		if at[1]+length >= len(name) {
			return out.String() + name
		}
		out.WriteString(name[:at[0]])
		name = name[at[1]+length+1:]
	}
}

// maxModuleIDs bounds the work on one name. A template with that many internal types is rare, and reads as changed.
const maxModuleIDs = 256

// dropModuleIDs gives the namespaces that nvcc names after the module a fixed name.
func dropModuleIDs(name string) string {
	from := 0
	for range maxModuleIDs {
		at := moduleNamespace.Get().FindStringSubmatchIndex(name[from:])
		if at == nil {
			break
		}
		digits, start, matched := from+at[2], from+at[3], from+at[1]
		fixed := "9_INTERNAL"
		if name[start+1] == 'G' {
			fixed = "12_GLOBAL__N_1"
		}
		// The name before may end in a digit, so a length of three digits is believed only if the result demangles.
		best, next := name, matched
		for first := start - 2; first >= max(digits, start-3); first-- {
			length, _ := strconv.Atoi(name[first:start])
			if name[first] == '0' || start+length < matched || start+length > len(name) {
				continue
			}
			if candidate := name[:first] + fixed + name[start+length:]; best == name || demangles(candidate) {
				best, next = candidate, first+len(fixed)
			}
		}
		name, from = best, next
	}
	return name
}

func demangles(symbol string) bool {
	symbol, _, _ = strings.Cut(symbol[strings.LastIndexByte(symbol, '$')+1:], "_param_")
	return Demangle(symbol, demangle.NoTemplateParams) != symbol
}

// maxNamePower cuts names at 16 KiB: substitutions let a short symbol expand without bound.
const maxNamePower = 14

// Demangle gives a symbol as the source spells it, with its parameters unless an option says otherwise.
func Demangle(symbol string, options ...demangle.Option) (name string) {
	defer func() {
		if recover() != nil { // The demangler panics on some malformed names.
			name = symbol
		}
	}()
	name = demangle.Filter(symbol, append(options, demangle.NoRust, demangle.MaxLength(maxNamePower))...)
	return strings.ReplaceAll(name, "_INTERNAL::", "")
}

// maxShortName lets two names and their figures share a terminal line.
const maxShortName = 32

// ShortName is the name without scope, template arguments or parameters: "scale".
func ShortName(f model.Function) string {
	name := Demangle(f.Symbol, demangle.NoParams, demangle.NoTemplateParams)
	if name == f.Symbol && f.Name != "" {
		name, _, _ = strings.Cut(f.Name, "(")
	}
	return model.Clip(name[strings.LastIndexByte(name, ':')+1:], maxShortName)
}

// suppliedByRuntime reports whether the driver, the linker or a library that is always linked defines a symbol.
func suppliedByRuntime(name string) bool {
	switch name {
	case "", "vprintf", "vfprintf", "printf", "malloc", "free", "__assertfail", "__assert_fail", "__profile", "_DYNAMIC":
		return true
	}
	for _, prefix := range []string{"cuda", "cnp"} { // The device runtime's API: cudaMalloc, but not cuda_helper.
		if rest, ok := strings.CutPrefix(name, prefix); ok && rest != "" && rest[0] >= 'A' && rest[0] <= 'Z' {
			return true
		}
	}
	return slices.ContainsFunc([]string{
		".nv.", "__UDT", "__UFT", "__nv_", "__cuda", "__cuRes", "llvm.", "__ockl_", "__ocml_", "__oclc_", "__hip_",
		"__amdgpu_", "__spirv_", "__cxa_pure_virtual", "__cxa_deleted_virtual",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
