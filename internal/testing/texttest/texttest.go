// Package texttest checks Ebb's wording in tests.
package texttest

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// built matches the words that [text.Command] makes. The last is no sentence's end.
var built = regexp.MustCompile(`^([-\w./:=,@%+ ]|'[^']*'|\\')*([-\w=]|'[^']*')$`)

// AssertFix checks that there is advice, and that any command is whole and set apart from it.
func AssertFix(t *testing.T, fix ebbv1.Fix) {
	t.Helper()
	assert.NotEmpty(t, fix.Advice)
	assert.NotRegexp(t, `: (kubectl|ebb)\b|:\s*$`, fix.Advice, "a command belongs in its own field")
	if fix.Command != "" {
		assert.Regexp(t, built, fix.Command)
	}
}
