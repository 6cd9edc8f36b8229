package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

// yamlBatch is a piece of a file that parses by itself.
type yamlBatch struct {
	text []byte
	// entries is the [yamltree.Entries] of the text.
	entries int
	// linesBefore is the number of the file's lines that precede it.
	linesBefore int
	// resumes says that it carries on with the items of the batch before.
	resumes bool
}

// parsedBatch is a batch as JSON, with the line of each part.
type parsedBatch struct {
	roots     []yamlRoot
	hasAnchor bool
	// values and bytes are its size, with its aliases written out.
	values, bytes  int
	emptyDocuments int
	err            error
}

// yamlRoot is a document, or the part of one that is in a batch.
type yamlRoot struct {
	line    int
	kind    yaml.Kind
	resumes bool
	// A mapping has members, and a sequence has items.
	members []yamlMember
	items   []yamlValue
}

type yamlMember struct {
	name string
	// A list's items are kept apart, and its value has only the line.
	yamlValue
	isItems bool
	items   []yamlValue
}

// yamlValue keeps its error until the document and the item that it belongs to are known.
type yamlValue struct {
	line int
	json jsontext.Value
	err  error
}

// parse touches nothing outside the batch, so that many can be parsed at once.
func (b yamlBatch) parse() (parsed parsedBatch) {
	allowed := yamltree.Allowance{Values: maxAliasedValues, Bytes: min(maxAliasGrowth*(len(b.text)+bufferSize), maxAliasedBytes)}
	left := allowed
	decoder, converter := yaml.NewDecoder(bytes.NewReader(b.text)), &yamltree.Converter{}
	for resumes := b.resumes; ; resumes = false {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			parsed.values, parsed.bytes = allowed.Values-left.Values, allowed.Bytes-left.Bytes
			return parsed
		} else if err != nil {
			return parsedBatch{err: b.explain(err)}
		}
		node := document.Content[0]
		if err := left.Spend(node); err != nil {
			return parsedBatch{err: place{line: b.lineOf(node)}.wrap(explainAliases(err))}
		}
		parsed.hasAnchor = parsed.hasAnchor || hasAnchor(node)
		if yamltree.IsNull(node) {
			parsed.emptyDocuments++
			continue
		}
		root := b.rootOf(node, converter)
		root.resumes = resumes
		parsed.roots = append(parsed.roots, root)
	}
}

func explainAliases(err error) error {
	if !errors.Is(err, yamltree.ErrTooLarge) {
		return err
	}
	return fmt.Errorf("YAML aliases make the document more than %d times larger, or take it past the limit of %d MiB or %d values",
		maxAliasGrowth, maxAliasedBytes>>20, maxAliasedValues)
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

func (b yamlBatch) rootOf(node *yaml.Node, converter *yamltree.Converter) yamlRoot {
	root := yamlRoot{line: b.lineOf(node), kind: node.Kind}
	if node.Kind != yaml.MappingNode {
		root.items = b.itemsOf(node, converter)
		return root
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		member := yamlMember{name: key.Value, yamlValue: yamlValue{line: b.lineOf(key)}}
		if member.isItems = key.Value == itemsKey && value.Kind == yaml.SequenceNode; member.isItems {
			member.items = b.itemsOf(value, converter)
		} else {
			member.json, member.err = converter.ToJSON(value)
		}
		root.members = append(root.members, member)
	}
	return root
}

func (b yamlBatch) itemsOf(list *yaml.Node, converter *yamltree.Converter) []yamlValue {
	items := make([]yamlValue, len(list.Content))
	for i, node := range list.Content {
		items[i].line = b.lineOf(node)
		items[i].json, items[i].err = converter.ToJSON(node)
	}
	return items
}

func (b yamlBatch) lineOf(node *yaml.Node) int { return b.linesBefore + node.Line }

// mayHaveAnchor looks for an ampersand where a value can start. That leaves out
// most of those in commands and URLs, and only the parser can judge the rest.
func (b yamlBatch) mayHaveAnchor() bool {
	for rest := b.text; ; {
		before, after, found := bytes.Cut(rest, []byte("&"))
		if !found {
			return false
		}
		startsValue := len(before) > 0 && strings.IndexByte(" \t\r\n[{,:", before[len(before)-1]) >= 0
		if startsValue && len(after) > 0 && after[0] != '&' && after[0] > ' ' {
			return true
		}
		rest = after
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// explain turns the parser's line, which counts from the batch, into the file's.
func (b yamlBatch) explain(err error) error {
	line := 1
	if match := yamlErrorPrefix.FindStringSubmatch(err.Error()); match != nil {
		if stated, err := strconv.Atoi(match[1]); err == nil {
			line = stated
		}
	}
	problem := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	if strings.Contains(problem, "cannot start any token") && bytes.Contains(b.text, []byte("\n\t")) {
		problem += "; indent with spaces, not tabs"
	}
	return place{line: b.linesBefore + line}.wrap(fmt.Errorf("%w YAML: %s", errSyntax, problem))
}
