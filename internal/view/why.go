package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
)

// Why is the view of one question.
type Why struct {
	Picker
	Subject string // "" while none is chosen
	Answer  Answer[*model.WhyReport]
}

func (*Why) heading() (Path, string) { return WhyPath, "Why" }

// Input is a file of the project that kernels read.
type Input struct {
	File    string
	Kernels int
}

// Picker helps to choose a file.
type Picker struct {
	Address Address
	Inputs  Answer[[]Input] // nil until they have been listed
}

// Text is what the box holds.
func (v *Picker) Text() string {
	return cmp.Or(v.Address.Query.Get("q"), v.Address.Query.Get("file"), v.Address.Query.Get("kernel"))
}

// Choice is a file or a kernel that a picker offers.
type Choice struct {
	Input
	Saved    *model.Save // its last save, or nil
	IsKernel bool
	Address  Address
}

// SplitLine takes FILE or FILE:LINE, and passes over the column that compilers add.
func SplitLine(subject string) (file string, line int) {
	subject = strings.TrimSpace(subject)
	if m := fileLine.Get().FindStringSubmatch(subject); m != nil {
		line, _ = strconv.Atoi(m[2]) // None is 0.
		return m[1], line
	}
	return subject, 0
}

var fileLine = lazyregexp.New(`^(.+?):(\d{0,9})(:\d*)?:?$`)

// Choices lists the files that match the text: the recently saved first, then the most read. With
// some text, it also lists the kernels that are not called as their source is.
func (v *Picker) Choices(p *Page) Few[Choice] {
	choices := map[string]Choice{}
	for _, input := range v.Inputs.Value {
		choices[input.File] = Choice{Input: input}
	}
	for _, save := range p.Saves {
		for _, file := range save.Files {
			// A file that no kernel reads has no graph, but is the best question for Why.
			if known, read := choices[file]; read || v.Address.Path == WhyPath {
				choices[file] = Choice{Input: Input{file, known.Kernels}, Saved: save}
			}
		}
	}
	text, line := SplitLine(v.Text())
	for file, choice := range choices {
		choice.Address = v.Address.Path.OfFile(file)
		if line > 0 && v.Address.Path == WhyPath {
			choice.Address = WhyPath.OfFile(fmt.Sprint(file, ":", line))
		}
		choices[file] = choice
	}
	for _, k := range p.Kernels {
		if _, isFile := choices[k.Name]; !isFile && text != "" && line == 0 {
			choices[k.Name] = Choice{Input: Input{File: k.Name}, IsKernel: true, Address: v.Address.Path.OfKernel(k.Name)}
		}
	}
	var matches []Choice
	for name, choice := range choices {
		if strings.Contains(strings.ToLower(name), strings.ToLower(text)) {
			matches = append(matches, choice)
		}
	}
	slices.SortFunc(matches, func(a, b Choice) int {
		return cmp.Or(cmp.Compare(b.saveNumber(), a.saveNumber()), cmp.Compare(b.Kernels, a.Kernels), strings.Compare(a.File, b.File))
	})
	return First(matches, 20)
}

func (c Choice) saveNumber() int {
	if c.Saved == nil {
		return -1
	}
	return c.Saved.Number
}

// VerdictMark is a verdict's icon.
func VerdictMark(verdict model.Verdict) Mark {
	switch verdict {
	case model.WhyEffective:
		return Good
	case model.WhyCompileFailed:
		return Bad
	case model.WhyUnknown:
		return Unknown
	case model.WhyUnchanged, model.WhyCommentOnly, model.WhySameCode:
		return Same
	default:
		return Warning
	}
}

// StepStatus is how an edit fared at a step.
func StepStatus(state model.StepState) Status {
	switch state {
	case model.StepPassed:
		return Status{Good, "passed"}
	case model.StepDied:
		return Status{Bad, "stopped here"}
	case model.StepUnknown:
		return Status{Unknown, "unknown"}
	default:
		return Status{Absent, "not reached"}
	}
}

// Prose splits a sentence at its backticks: every second part is code.
func Prose(sentence string) []string {
	if strings.Count(sentence, "`")%2 == 1 {
		return []string{sentence}
	}
	return strings.Split(sentence, "`")
}

// Phrase is a part of a sentence. One that names a kernel or a file has a Link.
type Phrase struct {
	Text string
	Link string
}

var pathLike = lazyregexp.New(`([\pL\d_./+-]+\.\pL\w*(?:\[[^\]\s]*\])?)(?::(\d+))?`)

// Linked finds the kernels and the project's files that some text names.
func (p *Page) Linked(text string) (phrases []Phrase) {
	done := 0
	for _, m := range pathLike.Get().FindAllStringIndex(text, -1) {
		if link := p.linkTo(SplitLine(text[m[0]:m[1]])); link != "" {
			phrases, done = append(phrases, Phrase{Text: text[done:m[0]]}, Phrase{text[m[0]:m[1]], link}), m[1]
		}
	}
	return append(phrases, Phrase{Text: text[done:]})
}

func (p *Page) linkTo(name string, line int) string {
	switch {
	case p.IsKernelOnly(name, line):
		return KernelPath.OfKernel(name).String()
	case p.Files.InProject(name):
		at := p.Place(name, line, 0)
		return cmp.Or(at.View, at.Editor)
	}
	return ""
}

// IsKernelOnly reports whether a name without a line is a kernel's, and no file's.
func (p *Page) IsKernelOnly(name string, line int) bool {
	return line == 0 && p.Kernel(name) != nil && !p.Files.InProject(name)
}
