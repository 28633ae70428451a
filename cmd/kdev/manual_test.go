package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	links, headings, punctuation := regexp.MustCompile(`\]\(([^)\s:]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../docs/*/*.md"} {
		pages, _ := filepath.Glob(pattern) // The pattern is well formed.
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, link := range links.FindAllStringSubmatch(string(text), -1) {
				name, anchor, _ := strings.Cut(link[1], "#")
				target := page
				if name != "" {
					target = filepath.Join(filepath.Dir(page), name)
				}
				_, err := os.Stat(target)
				content, _ := os.ReadFile(target) // A folder has no headings.
				if err != nil || anchor != "" && !slices.ContainsFunc(headings.FindAllStringSubmatch(string(content), -1), func(heading []string) bool {
					return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
				}) {
					t.Errorf("%s: nothing is at %s", page, link[1])
				}
			}
		}
	}
}
