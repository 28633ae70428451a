package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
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
	Inputs  Answer[*[]Input]
}

// Text is what the box holds.
func (v *Picker) Text() string {
	return cmp.Or(v.Address.Query.Get("q"), v.Address.Query.Get("file"), v.Address.Query.Get("kernel"))
}

// Choice is a file that a picker offers.
type Choice struct {
	Input
	Saved *model.Save // its last save, or nil
}

// Choices lists the files that match the text: the recently saved first, then the most read.
func (v *Picker) Choices(p *Page) Few[Choice] {
	choices := map[string]Choice{}
	if v.Inputs.Value != nil {
		for _, input := range *v.Inputs.Value {
			choices[input.File] = Choice{Input: input}
		}
	}
	for _, save := range p.Saves {
		for _, file := range save.Files {
			// A file that no kernel reads has no graph, but is the best question for Why.
			if known, read := choices[file]; read || v.Address.Path == WhyPath {
				choices[file] = Choice{Input{file, known.Kernels}, save}
			}
		}
	}
	var matches []Choice
	for file, choice := range choices {
		if strings.Contains(strings.ToLower(file), strings.ToLower(strings.TrimSpace(v.Text()))) {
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
