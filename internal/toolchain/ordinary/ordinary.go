// Package ordinary tells the compile commands that need no consent from those that could run a checkout's code.
//
// A command is ordinary if all that it can run is the user's own: a known compiler from their PATH.
// A checkout can make a compiler run something else in three ways, and each has a shape:
//
//   - It names a file or folder. That is ordinary only for an option known to read it as data.
//   - It names an installed program or toolkit. That is ordinary only for the user's own compilers.
//   - It holds shell syntax, which nvcc and hipcc hand to a shell.
//
// So an unknown option that takes a path needs consent, and one that takes a number or a word does not.
package ordinary

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var (
	// dataOption takes a value that is never run or loaded as code, after = or as the next word.
	dataOption = lazyregexp.New(`^--?(I|D|U|L|l|o|x|e|S|MF|MT|MQ|MJ|include|imacros|isystem|iquote|idirafter|isystem-after|` +
		`include-path|include-directory|system-include|pre-include|library-path|define-macro|undefine-macro|output|output-file|` +
		`odir|output-directory|keep-dir|dependency-output|dependency-target-name|depfile|serialize-diagnostics|rpath|` +
		`f(file|debug|macro|coverage)-(prefix-map|compilation-dir)|frandom-seed|(hip|rocm)-device-lib(-path)?|` +
		`Rpass[\w-]*|arch|gpu-architecture|code|gpu-code|gencode|generate-code|default-stream|cudart|Werror|fshader-stage|f?entry-point)$`)
	// quotedOption is a dataOption whose value the drivers are known to quote.
	quotedOption = lazyregexp.New(`^-(I|D|U|isystem|include)$`)
	// joinedDataOption also takes its value with nothing in between.
	joinedDataOption = lazyregexp.New(`^-(I|D|U|L|isystem|iquote|idirafter)`)
	// toolOption names a program, a plugin, or a place that tells the compiler of one.
	toolOption = lazyregexp.New(`^-B|^--?(load|run|config|prefix|ccc-|cc1|ccbin|arbin|ldir|sysroot)|` +
		`plugin|wrapper|specs|tool|mapper|distributor|bindir|binary$|-(path|dir|directory)$`)
	// toolkitOption is a toolOption that ordinary builds give, for the user's own host compiler or toolkit.
	toolkitOption = lazyregexp.New(`^--?(ccbin|compiler-bindir|(cuda|rocm|hip)-path|gcc-toolchain)$`)
	hostCompiler  = lazyregexp.New(`(^|-)(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvc\+\+|icpx)(-[\d.]+)?$`)
	// forwardingOption hands its value to another tool as options.
	forwardingOption = lazyregexp.New(`^(-X[\w-]+|-mllvm|--?(compiler|linker|archive|ptxas|nvlink)-options)(=|$)|^-W[pal],`)
	optionFileOption = lazyregexp.New(`^--?(optf|options-file)$`)
	// inertVariable cannot name a program. The launchers that obey CCACHE_ are not run.
	inertVariable = lazyregexp.New(`^(S?CCACHE_\w+|LANG|LC_\w+|HIP_PLATFORM|SOURCE_DATE_EPOCH|CPATH|C(PLUS)?_INCLUDE_PATH)=`)
)

// shellSyntax is what a shell acts on outside quotes, but for blanks and quotes themselves.
const shellSyntax = "$`;&|<>()\\*?[]{}\n"

// word is an option or a value, as the tool that reads it gets it.
type word struct {
	text      string
	arg       string // the argument that it came from
	forwarded bool   // nvcc puts it in a shell line without quotes
}

// splitForwarded takes apart the values of -Xcompiler and its like.
func splitForwarded(args []string) (words []word) {
	forwarding := false
	for _, arg := range args {
		prefix := forwardingOption.Get().FindString(arg)
		if prefix == "" && !forwarding {
			words = append(words, word{text: arg, arg: arg})
			continue
		}
		forwarding = prefix == arg
		unquoted := strings.NewReplacer(`"`, "", `'`, "").Replace(arg[len(prefix):])
		for text := range strings.FieldsFuncSeq(unquoted, func(c rune) bool { return strings.ContainsRune(", \t", c) }) {
			if inner := forwardingOption.Get().FindString(text); inner != text {
				words = append(words, word{text: text[len(inner):], arg: arg, forwarded: true})
			}
		}
	}
	return words
}

// UnusualArgs returns those of a job's arguments, or of its option files, that are not ordinary.
func UnusualArgs(job *toolchain.Job, args []string, root string, isOwn OwnToolkit) (unusual []string) {
	words := splitForwarded(args)
	for _, path := range job.OptionFiles {
		inFile, _ := toolchain.ReadOptionFile(path) // Parse has just read it.
		// The empty word keeps an option at the end of one list from taking its value from the next.
		words = slices.Concat(words, []word{{}}, splitForwarded(inFile))
	}
	for len(words) > 0 {
		count, ordinary := readOption(job, words, root, isOwn)
		for _, w := range words[:count] {
			if !ordinary || RunsShell(w.text) || w.forwarded && strings.ContainsAny(w.text, shellSyntax) {
				unusual = append(unusual, w.arg)
			}
		}
		words = words[count:]
	}
	return slices.Compact(unusual)
}

// readOption returns how many words the option or file name at the start of words has, and whether it is ordinary.
func readOption(job *toolchain.Job, words []word, root string, isOwn OwnToolkit) (count int, ordinary bool) {
	cmd, text := job.Command, words[0].text
	isOptionFile := func(name string) bool { return slices.Contains(job.OptionFiles, cmd.Abs(name)) }
	if name, found := strings.CutPrefix(text, "@"); found {
		return 1, isOptionFile(name) && !words[0].forwarded
	}
	if !strings.HasPrefix(text, "-") {
		isSource := cmd.Abs(text) == job.Source || slices.Contains(job.Others, text)
		return 1, isSource && staysQuoted(text) || IsPlainValue(cmd, text)
	}
	name, value, joined := strings.Cut(text, "=")
	count = 1
	if !joined && len(words) > 1 && !strings.HasPrefix(words[1].text, "-") && !strings.HasPrefix(words[1].text, "@") {
		count, value = 2, words[1].text
	}
	switch {
	case optionFileOption.Get().MatchString(name):
		return count, !slices.ContainsFunc(strings.Split(value, ","), func(name string) bool { return !isOptionFile(name) })
	case dataOption.Get().MatchString(name):
		return count, staysQuoted(value) && (quotedOption.Get().MatchString(name) || staysOneWord(strings.ReplaceAll(value, root, "")))
	case joinedDataOption.Get().MatchString(text):
		return 1, staysQuoted(text[len(joinedDataOption.Get().FindString(text)):])
	case toolkitOption.Get().MatchString(name):
		return count, isOwn(cmd, value)
	case toolOption.Get().MatchString(name) && !strings.HasPrefix(name, "-W"):
		if count == 1 && !joined && len(words) > 1 { // Its value may look like an option.
			count = 2
		}
		return count, false
	}
	// A word that follows is judged by itself, as it may be the source.
	return 1, IsPlainValue(cmd, text)
}

// RunsShell reports whether a shell would expand part of an argument even inside double quotes.
func RunsShell(arg string) bool {
	return strings.Contains(arg, "`") || strings.Contains(arg, "$(") || strings.Contains(arg, "${") || strings.Contains(arg, "$[")
}

// staysQuoted reports whether a value stays one inert word inside the double quotes that a driver gives it.
// Quotes in the value may end those, so then it must hold nothing that a shell or a compiler would act on.
func staysQuoted(value string) bool {
	namesOptionFile := strings.Contains(","+strings.TrimLeft(value, `="`), ",@") || strings.Contains(value, `"@`)
	if namesOptionFile || strings.HasSuffix(value, `\`) || strings.Count(value, `"`)%2 != 0 {
		return false
	}
	isArchive := slices.Contains([]string{".a", ".o", ".lo"}, filepath.Ext(value)) // hipcc unpacks one with a shell line.
	return !strings.Contains(value, `"`) && !isArchive || staysOneWord(value)
}

// staysOneWord reports whether a value starts no command, redirection or option even where nothing quotes it.
func staysOneWord(value string) bool {
	return !strings.ContainsAny(value, "$;&|<>\n") && !hiddenOption.Get().MatchString(value)
}

var hiddenOption = lazyregexp.New(`\s["'\\]*[-@*?[{]`)

// IsPlainValue reports whether a word is neither shell syntax nor a path, and holds none after = or a comma.
func IsPlainValue(cmd toolchain.Command, text string) bool {
	if strings.ContainsAny(text, shellSyntax+"/@\"' \t") {
		return false
	}
	return !slices.ContainsFunc(strings.FieldsFunc(text, func(c rune) bool { return c == '=' || c == ',' }), func(part string) bool {
		return part[0] != '-' && filesys.Exists(cmd.Abs(part))
	})
}

// OwnToolkit reports whether an option's value names one of the user's own host compilers or toolkits.
type OwnToolkit func(cmd toolchain.Command, value string) bool

// IsHostCompiler reports whether a program's name is that of a C++ compiler.
func IsHostCompiler(name string) bool { return hostCompiler.Get().MatchString(name) }

// IsToolkitOption reports whether an option names a host compiler or a toolkit.
func IsToolkitOption(name string) bool { return toolkitOption.Get().MatchString(name) }

// IsVariable reports whether NAME=VALUE in a command's environment is ordinary.
func IsVariable(setting string) bool {
	return inertVariable.Get().MatchString(setting) && !strings.ContainsAny(setting, shellSyntax)
}
