package gpubin

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// statement is one line of an item's listing.
type statement struct {
	text string
	locs []string // the .loc directives just before it
}

// render adds an item's text to its node.
func (item ptxItem) render(byName map[string]*node, callable *node) {
	n := item.node
	for _, t := range item.tokens {
		if used := byName[t.text]; used != nil && used != n {
			n.use(used)
		} else if t.text == ".callprototype" {
			n.use(callable)
		}
	}
	for _, s := range item.statements() {
		n.addText(s.text)
		n.lines = append(n.lines, s.text)
	}
}

// localNames renames the labels that the code uses, because the compiler numbers them through the whole file.
// Those that only line tables use get an empty name.
func (item ptxItem) localNames() map[string]string {
	mentions := map[string]int{}
	var labels []string
	for i, t := range item.tokens {
		if strings.HasPrefix(t.text, "$L") || strings.HasPrefix(t.text, "prototype_") || strings.HasPrefix(t.text, "LBB") {
			mentions[t.text]++
			if i+1 < len(item.tokens) && item.tokens[i+1].text == ":" {
				labels = append(labels, t.text)
			}
		}
	}
	names, used := map[string]string{}, 0
	for _, label := range labels {
		names[label] = ""
		if mentions[label] > 1 {
			used++
			names[label] = fmt.Sprintf(".L_x_%d", used)
		}
	}
	return names
}

// statements gives an item's text without comments, line tables or build names.
func (item ptxItem) statements() []statement {
	names := item.localNames()
	_, self := item.declaration()
	isData := item.tokens[len(item.tokens)-1].text == ";"
	var list []statement
	var line strings.Builder
	var locs []string
	flush := func() {
		if line.Len() > 0 {
			list, locs = append(list, statement{line.String(), locs}), nil
			line.Reset()
		}
	}
	for i := 0; i < len(item.tokens); i++ {
		t := item.tokens[i]
		locs = append(locs, item.locs[i]...)
		name, isLabel := names[t.text]
		if parameter, ok := strings.CutPrefix(t.text, self+"_param_"); ok {
			name = "param_" + parameter
		} else if !isLabel {
			name = Symbol(t.text)
		} else if name == "" {
			i++
			continue
		}
		if t.spaced && line.Len() > 0 {
			line.WriteByte(' ')
		}
		alone := line.Len() == 0
		line.WriteString(name)
		opensBody := t.text == "{" && !isData && len(list) == 0
		endsLabel := t.text == ":" && i > 0 && names[item.tokens[i-1].text] != ""
		if t.text == ";" || opensBody || endsLabel || alone && (t.text == "{" || t.text == "}") ||
			isData && t.text == "," && line.Len() > maxDataLine {
			flush()
		}
	}
	flush()
	return list
}

// maxDataLine breaks long initialisers, so that a diff shows the part that changed.
const maxDataLine = 96

// ptxAssembly lists the functions of a PTX file, each instruction with the places that .loc directives give it.
func ptxAssembly(data []byte) ([]assembly, error) {
	_, file, err := parsePTX(data)
	if err != nil {
		return nil, err
	}
	var functions []assembly
	for _, item := range file.items {
		if item.node.kind != codeNode || item.tokens[len(item.tokens)-1].text == ";" {
			continue
		}
		f := assembly{symbol: item.node.name}
		callers := map[string]string{}
		var places []model.SourcePlace
		for _, s := range item.statements() {
			for _, loc := range s.locs {
				places = file.places(loc, callers)
			}
			line := model.CodeLine{Text: s.text}
			if strings.HasSuffix(s.text, ";") && s.text[0] != '.' {
				line.From = places
			}
			f.lines = append(f.lines, line)
		}
		functions = append(functions, f)
	}
	return functions, nil
}

// places follows a .loc directive outward. callers maps each "FILE LINE COLUMN" so far to where it was inlined.
func (file *ptxFile) places(loc string, callers map[string]string) (places []model.SourcePlace) {
	at, rest, _ := strings.Cut(loc, ",")
	_, caller, _ := strings.Cut(rest, "inlined_at")
	at = strings.Join(strings.Fields(at), " ")
	callers[at] = strings.Join(strings.Fields(caller), " ")
	for ; at != "" && len(places) < len(callers); at = callers[at] {
		fields := append(strings.Fields(at), "")
		line, _ := strconv.Atoi(fields[1])
		places = append(places, placeOf(file.files[fields[0]], line))
	}
	return places
}
