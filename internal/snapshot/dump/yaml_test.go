package dump

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// nodeList has item n on line n+3. It is long enough to fill the queue of batches many times.
func nodeList() string {
	var list strings.Builder
	list.WriteString("apiVersion: v1\nkind: NodeList\nitems:\n")
	for n := 1; n <= 10*maxParsers; n++ {
		fmt.Fprintf(&list, "- metadata: {name: n%d}\n", n)
	}
	return list.String()
}

// readPart accepts a dump that has only nodes.
func readPart(l limits, input string) (cluster.Objects, error) {
	r := newReader(l)
	r.partialAllowed = true
	return r.read([]string{Stdin}, strings.NewReader(input))
}

func TestTheFirstErrorOfAListIsReported(t *testing.T) {
	const wrongType, badSyntax, failure = "{name: 7}", "{name: @}", "{name: n}\nError from server"
	for name, tc := range map[string]struct{ first, second, want string }{
		"a type, then syntax":    {wrongType, badSyntax, ":43: document 1, item 40: Node: metadata.name: want a string"},
		"a type, then a failure": {wrongType, failure, ":43: document 1, item 40: Node: metadata.name: want a string"},
		"syntax, then a type":    {badSyntax, wrongType, ":43: invalid YAML"},
		"syntax, then a failure": {badSyntax, failure, ":43: invalid YAML"},
	} {
		_, err := readPart(smallBatches, strings.NewReplacer("{name: n40}", tc.first, "{name: n42}", tc.second).Replace(nodeList()))
		assert.ErrorContains(t, err, tc.want, name)
	}
}

func TestAnAnchorIsFoundWhereverAValueStarts(t *testing.T) {
	for _, anchored := range []string{
		"{name: n40, labels: {zone: &zone a}}",
		"{name: n40, finalizers: [&zone a]}",
		"{name: n40, finalizers: [b,&zone a]}",
		"{name: n40, labels: {&zone a: b}}",
		`{name: n40, labels: {"zone":&zone a}}`,
		"{name: n40, annotations: {run: x && y, zone:\t&zone a}}",
	} {
		objects, err := readPart(smallBatches, strings.Replace(nodeList(), "{name: n40}", anchored, 1)+"- metadata: {name: *zone}\n")
		require.NoError(t, err, anchored)
		assert.Equal(t, "a", objects.Nodes[0].Name, anchored)
	}
}

func TestAnAmpersandInTextLeavesAListInBatches(t *testing.T) {
	oneItem := smallBatches
	oneItem.objectBytes = 200
	const command = `{name: n1, annotations: {run: "a && b 2>&1 &c", url: "/?a=1&b=2"}}`
	objects, err := readPart(oneItem, strings.Replace(nodeList(), "{name: n1}", command, 1))
	require.NoError(t, err)
	assert.Len(t, objects.Nodes, 10*maxParsers)
}
