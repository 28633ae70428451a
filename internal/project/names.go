package project

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxLabel keeps a name short enough to read in a list, and to type.
const maxLabel = 48

// nameKernels gives each kernel its source's path, with a suffix where a source has several.
func nameKernels(kernels []*Kernel) {
	for _, k := range kernels {
		k.Name = k.Source
		if k.alias != "" {
			k.Name = k.alias
		}
	}
	for _, group := range namesakes(kernels) {
		for _, k := range group {
			k.Name += "[" + strings.Join(variantLabels(k), ",")
		}
		for _, alike := range namesakes(group) {
			for i, label := range tellApart(alike) {
				if k := alike[i]; label != "" && !strings.HasSuffix(k.Name, "[") {
					k.Name += ","
				}
				alike[i].Name += label
			}
		}
		for _, k := range group {
			k.Name = strings.TrimSuffix(k.Name+"]", "[]")
		}
	}
	// Values and file names can hold commas and brackets, and so spell another kernel's name.
	for _, group := range namesakes(kernels) {
		for i, k := range group {
			k.Name += "#" + strconv.Itoa(i+1)
		}
	}
}

// namesakes returns the groups of kernels that share a name.
func namesakes(kernels []*Kernel) (groups [][]*Kernel) {
	byName := make(map[string][]*Kernel, len(kernels))
	for _, k := range kernels {
		byName[k.Name] = append(byName[k.Name], k)
	}
	for _, group := range byName {
		if len(group) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

func variantLabels(k *Kernel) (labels []string) {
	if k.Function != "" {
		labels = append(labels, k.shortFunction())
	}
	if k.Arch != "" {
		labels = append(labels, k.Arch)
	}
	if k.entry != nil {
		for _, axis := range k.entry.Matrix {
			labels = append(labels, axis.Name+"="+k.Variant[axis.Name])
		}
	}
	return labels
}

// tellApart labels commands by what differs in their outputs, which outlasts a change of flags,
// else in their arguments, else by number.
func tellApart(kernels []*Kernel) []string {
	// A JIT makes up a new folder for each run, which would rename its kernel every time.
	dir := kernels[0].Job.Command.Dir
	madeUp := slices.ContainsFunc(kernels, func(k *Kernel) bool { return k.Origin == model.Recorded && !filesys.Within(k.Job.Output, dir) })
	byOutput, outputsDiffer := differences(kernels, "/", func(k *Kernel) []string { return strings.Split(k.Job.Output, "/") })
	if outputsDiffer && !madeUp {
		return byOutput
	}
	if labels, ok := differences(kernels, ",", telling); ok {
		return labels
	}
	if outputsDiffer {
		return byOutput
	}
	labels := make([]string, len(kernels))
	for i := range labels {
		labels[i] = "#" + strconv.Itoa(i+1)
	}
	return labels
}

// telling leaves out the names of option files: CMake writes one for each target, whatever it holds.
func telling(k *Kernel) []string {
	if len(k.Job.OptionFiles) == 0 {
		return k.Job.Args
	}
	return lists.Without(k.Job.Args, func(arg string) bool {
		return slices.Contains(k.Job.OptionFiles, k.Job.Command.Abs(strings.TrimPrefix(arg, "@")))
	})

}

// differences joins the words that each kernel does not share with all others. ok says that they make good labels.
func differences(kernels []*Kernel, separator string, words func(*Kernel) []string) (labels []string, ok bool) {
	holders := map[string]int{}
	for _, k := range kernels {
		for _, word := range lists.Distinct(words(k)) {
			holders[word]++
		}
	}
	taken := map[string]bool{}
	for _, k := range kernels {
		own := lists.Without(words(k), func(word string) bool { return holders[word] == len(kernels) })
		label := strings.Join(own, separator)
		if taken[label] || len(label) > maxLabel || strings.ContainsAny(label, "\n[]") {
			return nil, false
		}
		taken[label] = true
		labels = append(labels, label)
	}
	return labels, true
}
