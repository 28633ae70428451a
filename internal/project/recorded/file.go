package recorded

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A file is a header line, then one line for each field: a label and a quoted string.
// Unlike JSON, that keeps bytes that are not UTF-8.
const header = "kdev command "

var (
	errNewer   = errors.New("written by a newer kdev; upgrade this one")
	errDamaged = errors.New("damaged")
)

func encode(c Command) []byte {
	data := fmt.Appendf(nil, "%s%d\n", header, version)
	add := func(label string, values ...string) {
		for _, value := range values {
			data = append(strconv.AppendQuote(append(data, label+" "...), value), '\n')
		}
	}
	add("dir", c.Dir)
	add("arg", c.Args...)
	add("env", c.Env...)
	add("recipe", c.Recipe...)
	add("name", c.Name)
	add("output", c.Output)
	add("source", c.Source) // last, so that a file that was cut short has none
	return data
}

func decode(data []byte) (Command, error) {
	first, rest, _ := strings.Cut(string(data), "\n")
	found, err := strconv.Atoi(strings.TrimPrefix(first, header))
	if err != nil {
		return Command{}, errDamaged
	} else if found > version {
		return Command{}, fmt.Errorf("version %d: %w", found, errNewer)
	}
	var c Command
	for line := range strings.Lines(rest) {
		label, quoted, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		value, err := strconv.Unquote(quoted)
		if err != nil {
			return Command{}, errDamaged
		}
		switch label {
		case "dir":
			c.Dir = value
		case "arg":
			c.Args = append(c.Args, value)
		case "env":
			c.Env = append(c.Env, value)
		case "recipe":
			c.Recipe = append(c.Recipe, value)
		case "name":
			c.Name = value
		case "output":
			c.Output = value
		case "source":
			c.Source = value
		}
	}
	if c.Source == "" || len(c.Args) == 0 {
		return Command{}, errDamaged
	}
	return c, nil
}
