// Package texttest checks Ebb's wording in tests.
package texttest

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// built matches the words that [text.Command] makes. The last is no sentence's end.
var built = regexp.MustCompile(`^([-\w./:=,@%+ ]|'[^']*'|\\')*([-\w=]|'[^']*')$`)

// AssertFix checks that there is a fix, and that no remark follows its command.
func AssertFix(t *testing.T, fix string) {
	t.Helper()
	assert.NotEmpty(t, fix)
	if _, command := text.CutCommand(fix); command != "" {
		assert.Regexp(t, built, command, "a fix must end with its command")
	}
}
