package nvcc

import "strings"

// option is one nvcc option with its value, under its short name.
type option struct {
	name  string // "" for an input file
	value string
	words []string // as written
}

// nextOption reads the option at the start of args.
func nextOption(args []string) option {
	arg := args[0]
	if len(arg) < 2 || arg[0] != '-' {
		return option{value: arg, words: args[:1]}
	}
	written, value, joined := strings.Cut(arg, "=")
	name := shortName(written)
	switch {
	case takesValue(name) && !joined && len(args) > 1:
		return option{name: name, value: args[1], words: args[:2]}
	case len(arg) > 2 && arg[1] == 't' && strings.Trim(arg[2:], "0123456789") == "",
		!takesValue(name) && strings.Contains("IDULl", arg[1:2]) && !isFlag(name):
		return option{name: arg[:2], value: arg[2:], words: args[:1]}
	}
	return option{name: name, value: value, words: args[:1]}
}

// isFlag lists the options without a value that look like -l or -L with one.
func isFlag(name string) bool {
	return name == "-lineinfo" || name == "-link" || name == "-lib" || name == "-lto" || name == "-ltoir"
}

func takesValue(name string) bool {
	switch name {
	case "-o", "-include", "-l", "-D", "-U", "-I", "-isystem", "-L", "-odir", "-ccbin", "-arbin", "-cudart", "-cudadevrt",
		"-ldir", "-target-dir", "-opt-info", "-O", "-Ofc", "-dopt", "-ftemplate-backtrace-limit", "-ftemplate-depth",
		"-x", "-std", "-m", "-Xcompiler", "-Xlinker", "-Xarchive", "-Xptxas", "-Xnvlink", "-Xcudafe", "-Xcicc", "-Xfatbin",
		"-static-global-template-stub", "-device-entity-has-hidden-visibility", "-t", "-split-compile",
		"-split-compile-extended", "-fdevice-time-trace", "-keep-dir", "-time", "-run-args", "-idp", "-ddp", "-dp",
		"-MF", "-MT", "-arch", "-code", "-gencode", "-rdc", "-e", "-maxrregcount", "-ftz", "-prec-div", "-prec-sqrt",
		"-fmad", "-default-stream", "-Werror", "-diag-error", "-diag-suppress", "-diag-warn", "-hls", "-brief-diag",
		"-jtd", "-device-stack-protector", "-compress-mode", "-frandom-seed", "-sanitize", "-optf":
		return true
	}
	return false
}

// shortName maps a long option to its short one. Most only lose a dash.
func shortName(name string) string {
	if !strings.HasPrefix(name, "--") {
		return name
	}
	// The others, as LONG:SHORT. A map would have to be built by every call of the launcher.
	const pairs = " preprocess:E generate-dependencies:M generate-nonsystem-dependencies:MM" +
		" generate-dependencies-with-compile:MD generate-nonsystem-dependencies-with-compile:MMD" +
		" dependency-output:MF generate-dependency-targets:MP dependency-target-name:MT compile:c device-c:dc" +
		" device-w:dw device-link:dlink output-file:o pre-include:include library:l define-macro:D undefine-macro:U" +
		" include-path:I system-include:isystem library-path:L output-directory:odir compiler-bindir:ccbin" +
		" archiver-binary:arbin libdevice-directory:ldir target-directory:target-dir debug:g device-debug:G" +
		" generate-line-info:lineinfo optimization-info:opt-info optimize:O Ofast-compile:Ofc machine:m" +
		" compiler-options:Xcompiler linker-options:Xlinker archive-options:Xarchive ptxas-options:Xptxas" +
		" nvlink-options:Xnvlink verbose:v threads:t clean-targets:clean input-drive-prefix:idp" +
		" dependency-drive-prefix:ddp drive-prefix:dp gpu-architecture:arch gpu-code:code generate-code:gencode" +
		" relocatable-device-code:rdc entries:e source-in-ptx:src-in-ptx list-gpu-code:code-ls list-gpu-arch:arch-ls" +
		" host-linker-script:hls brief-diagnostics:brief-diag jump-table-density:jtd help:h version:V" +
		" options-file:optf objdir-as-tempdir:objtemp "
	if _, rest, ok := strings.Cut(pairs, " "+name[2:]+":"); ok {
		short, _, _ := strings.Cut(rest, " ")
		return "-" + short
	}
	return name[1:]
}

// splitList splits an option's value at the commas that are neither quoted nor escaped.
func splitList(value string) []string {
	var items []string
	var item []byte
	quoted := false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\' && i+1 < len(value) && value[i+1] == ',':
			item = append(item, ',')
			i++
		case c == ',' && !quoted:
			items, item = append(items, string(item)), item[:0]
		default:
			quoted = quoted != (c == '"')
			item = append(item, c)
		}
	}
	return append(items, string(item))
}
