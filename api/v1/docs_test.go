package v1_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func captures(t *testing.T, path, pattern string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(content, -1) {
		found = append(found, string(match[1]))
	}
	require.NotEmpty(t, found)
	return found
}

func TestTheDocsGiveEveryCodeACauseAndAFix(t *testing.T) {
	declared := captures(t, "verdict.go", `Code = "(\w+)"`)
	documented := captures(t, "../../docs/reference/reasons.md", "(?m)^\\| `(\\w+)` \\| [^|]{10,} \\| [^|]{10,} \\|$")
	assert.ElementsMatch(t, declared, documented)
}
