package yamltree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document), text)
	return &document
}

func TestNoSyntaxMakesValuesThatEntriesMisses(t *testing.T) {
	const times = 100
	for _, form := range [][3]string{
		{"[", "1,", "]"}, {"{", "a,", "}"}, {"[", "a: b,", "]"}, {"[", `"a":b,`, "]"}, {"[", "? a,", "]"}, {"[", "{a},", "]"},
		{"", "-\n", ""}, {"", "-\r", ""}, {"", "-\u2028", ""}, {"", "- ", ""}, {"", "a:\n", ""}, {"", "?\n", ""}, {"", "- a:\n", ""},
	} {
		text := form[0] + strings.Repeat(form[1], times) + form[2]
		allowance := Allowance{Values: 2*Entries([]byte(text)) + 2, Bytes: 1 << 20}
		assert.NoError(t, allowance.Spend(parse(t, text)), form[1])
	}
}

func TestAnAliasCostsWhatItStandsFor(t *testing.T) {
	tree := parse(t, `[&a ["\0\0\0\0\0\0\0\0\0\0", b], *a, *a]`)
	for allowance, fits := range map[Allowance]bool{{13, 250}: true, {12, 250}: false, {13, 180}: false} {
		assert.Equal(t, fits, allowance.Spend(tree) == nil, allowance)
	}
}
