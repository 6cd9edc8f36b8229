package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	repository = os.DirFS("../../..")

	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	// The forms are [text](target), [label]: target, and HTML's src and href.
	link        = regexp.MustCompile(`(?m)\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"`)
	absoluteURL = regexp.MustCompile(`^[a-z]+:`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
	// A path within a URL is another project's.
	namedPage = regexp.MustCompile(`(?:[^\w/]|\.\./)(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
)

// sources returns the text of each file that has one of the extensions, but for test data and what a build leaves.
func sources(t *testing.T, tree fs.FS, extensions ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "bin" || name == "dist") {
			return fs.SkipDir
		}
		if entry.IsDir() || !slices.Contains(extensions, path.Ext(name)) {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		texts[name] = string(text)
		return err
	}))
	return texts
}

// anchors returns the anchors that GitHub gives a page's headings.
func anchors(page string) []string {
	var found []string
	seen := map[string]int{}
	for _, title := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		found = append(found, anchor)
	}
	return found
}

// targets returns where a page's relative links lead, as paths from the root with their anchors.
func targets(name, page string) []string {
	var found []string
	prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(page, ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		switch target := strings.Join(match[1:], ""); {
		case strings.HasPrefix(target, "#"):
			found = append(found, name+target)
		case !absoluteURL.MatchString(target):
			found = append(found, path.Join(path.Dir(name), target))
		}
	}
	return found
}

func resolves(tree fs.FS, pages map[string]string, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if hasAnchor {
		return slices.Contains(anchors(pages[file]), anchor)
	}
	_, err := fs.Stat(tree, file)
	return err == nil
}

func brokenLinks(t *testing.T, tree fs.FS) []string {
	t.Helper()
	pages := sources(t, tree, ".md")
	require.NotEmpty(t, pages)
	var broken []string
	for name, page := range pages {
		for _, target := range targets(name, page) {
			if !resolves(tree, pages, target) {
				broken = append(broken, name+" -> "+target)
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func TestEveryLinkResolves(t *testing.T) {
	for _, broken := range brokenLinks(t, repository) {
		t.Error("broken link:", broken)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	tree := fstest.MapFS{
		"a.md": {Data: []byte("# A node's `--way` out\n## Twice\n## Twice\n```sh\n# Comment\n[code](no.md)\n```\n`[code](no.md)`")},
		"sub/b.md": {Data: []byte(`# B
[good](../a.md#a-nodes---way-out) [good](../a.md#twice-1) [good](#b) [good](../sub) [good](https://example.com/no.md)
[bad](a.md) [bad](#twice) [bad](../a.md#comment) <img src="no.png">
[bad]: ../../a.md`)},
	}
	assert.Equal(t, []string{
		"sub/b.md -> ../a.md",
		"sub/b.md -> a.md#comment",
		"sub/b.md -> sub/a.md",
		"sub/b.md -> sub/b.md#twice",
		"sub/b.md -> sub/no.png",
	}, brokenLinks(t, tree))
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	pages := sources(t, repository, ".md")
	for name, text := range sources(t, repository, ".go", ".yaml", ".tf", ".txt") {
		for _, match := range namedPage.FindAllStringSubmatch(text, -1) {
			if target := match[1]; !resolves(repository, pages, target) {
				t.Errorf("%s names %s, which does not exist", name, target)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	pages := sources(t, repository, ".md")
	listed := targets(index, pages[index])
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && name != index {
			assert.Contains(t, listed, name)
		}
	}
}
