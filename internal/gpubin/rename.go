package gpubin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

var (
	// Every disassembler's labels are brought to this form.
	numberedLabel = lazyregexp.New(`\.L_(x_)?[0-9]+\b`)
	symbolInText  = lazyregexp.New(`[$_][\w$.]+`)
)

// labelContext is how many operations name a label: enough to tell most apart, and few enough to outlast an edit nearby.
const labelContext = 3

// nameLabels names each label after the operations that follow it, so that a new one does not renumber the rest.
func nameLabels(lines []model.CodeLine) {
	names, taken := map[string]string{}, map[string]int{}
	for i, line := range lines {
		label, ok := strings.CutSuffix(line.Text, ":")
		if !ok || !strings.HasPrefix(label, ".L_") {
			continue
		}
		var operations []string
		for _, next := range lines[i+1 : min(len(lines), i+1+labelContext)] {
			if !strings.HasSuffix(next.Text, ":") {
				operations = append(operations, operation(next.Text))
			}
		}
		name := ".L" + digest.OfFields(operations...).Short()[:3]
		if taken[name]++; taken[name] > 1 {
			name = fmt.Sprintf("%s_%d", name, taken[name])
		}
		names[label] = name
	}
	for i, line := range lines {
		if strings.Contains(line.Text, ".L_") {
			lines[i].Text = numberedLabel.Get().ReplaceAllStringFunc(line.Text, func(label string) string {
				if name, ok := names[label]; ok {
					return name
				}
				return ".L"
			})
		}
	}
}

// operation is an instruction's mnemonic.
func operation(instruction string) string {
	for word := range strings.FieldsSeq(instruction) {
		if word[0] != '@' {
			return word
		}
	}
	return ""
}

// stableText removes the build names from the symbols in a line.
func stableText(line string) string {
	if !strings.Contains(line, "$") && !strings.Contains(line, "_Z") && !strings.Contains(line, "__") {
		return line
	}
	return symbolInText.Get().ReplaceAllStringFunc(line, Symbol)
}

// nameValues replaces numbered values, which one new instruction would all shift, by names made from the operation
// that defines each and its named operands. Names defined in the first listing hold in all.
func nameValues(functions []assembly) {
	names, outer := map[string]string{}, map[string]int{}
	for i, f := range functions {
		taken := map[string]int{}
		for _, line := range f.lines {
			value, definition, ok := strings.Cut(line.Text, " = ")
			if !ok || numberedValue.Get().FindString(value) != value {
				continue
			}
			name := "%v" + digest.OfFields(numberedValue.Get().ReplaceAllString(definition, "")).Short()[:3]
			if taken[name]++; taken[name]+outer[name] > 1 {
				name = fmt.Sprintf("%s_%d", name, taken[name]+outer[name])
			}
			names[value] = name
		}
		if i == 0 {
			outer = taken
		}
	}
	for _, f := range functions {
		for i, line := range f.lines {
			f.lines[i].Text = numberedValue.Get().ReplaceAllStringFunc(line.Text, func(value string) string {
				return cmp.Or(names[value], value)
			})
		}
	}
}
