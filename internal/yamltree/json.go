package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	boolTag  = "!!bool"
	intTag   = "!!int"
	floatTag = "!!float"
	mergeTag = "!!merge"
)

// jsonOptions match the API server, which lets any bytes into a string.
var jsonOptions = jsontext.AllowInvalidUTF8(true)

// IsNull reports whether a node stands for no value.
func IsNull(node *yaml.Node) bool { return node.ShortTag() == nullTag }

// Converter turns trees into JSON, and keeps its buffers from one to the next.
// The libraries' converters start from text, and lose each item's line.
type Converter struct {
	encoder jsontext.Encoder
	out     bytes.Buffer
}

// ToJSON converts a tree that has passed [Allowance.Spend].
func (c *Converter) ToJSON(node *yaml.Node) (jsontext.Value, error) {
	c.out.Reset()
	c.encoder.Reset(&c.out, jsonOptions)
	if err := encodeNode(&c.encoder, node); err != nil {
		return nil, err
	}
	return bytes.Clone(c.out.Bytes()), nil
}

func encodeNode(out *jsontext.Encoder, node *yaml.Node) error {
	switch node.Kind {
	case yaml.AliasNode:
		return encodeNode(out, node.Alias)
	case yaml.MappingNode:
		return encodeMapping(out, node)
	case yaml.SequenceNode:
		return encodeSequence(out, node)
	default:
		token, err := scalarToken(node)
		if err != nil {
			return err
		}
		return out.WriteToken(token)
	}
}

func encodeSequence(out *jsontext.Encoder, node *yaml.Node) error {
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := encodeNode(out, child); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndArray)
}

func encodeMapping(out *jsontext.Encoder, node *yaml.Node) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for pair := range slices.Chunk(withMerges(node), 2) {
		if err := out.WriteToken(jsontext.String(pair[0].Value)); errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("the key %.60q appears twice in one mapping", pair[0].Value)
		} else if err != nil {
			return err
		}
		if err := encodeNode(out, pair[1]); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

// withMerges returns a mapping's keys and values, with "<<" replaced by what it merges in.
func withMerges(mapping *yaml.Node) []*yaml.Node {
	isMerge := func(key *yaml.Node) bool { return key.Tag == mergeTag }
	if !slices.ContainsFunc(mapping.Content, isMerge) {
		return mapping.Content
	}
	var content []*yaml.Node
	seen := map[string]bool{}
	var gather func(*yaml.Node)
	gather = func(node *yaml.Node) {
		var sources []*yaml.Node
		switch node.Kind {
		case yaml.AliasNode:
			sources = []*yaml.Node{node.Alias}
		case yaml.MappingNode:
			for pair := range slices.Chunk(node.Content, 2) {
				if isMerge(pair[0]) {
					sources = append(sources, pair[1])
				} else if !seen[pair[0].Value] {
					seen[pair[0].Value] = true
					content = append(content, pair...)
				}
			}
		default:
			sources = node.Content
		}
		for _, source := range sources {
			gather(source)
		}
	}
	gather(mapping)
	return content
}

func scalarToken(node *yaml.Node) (jsontext.Token, error) {
	switch node.ShortTag() {
	case nullTag:
		return jsontext.Null, nil
	case boolTag:
		return decodeToken(node, jsontext.Bool)
	case intTag:
		return decodeToken(node, jsontext.Int)
	case floatTag:
		return decodeToken(node, jsontext.Float)
	default:
		return jsontext.String(node.Value), nil
	}
}

func decodeToken[T any](node *yaml.Node, token func(T) jsontext.Token) (jsontext.Token, error) {
	var value T
	if err := node.Decode(&value); err != nil {
		return jsontext.Token{}, fmt.Errorf("%.60q is not a valid %s", node.Value, node.ShortTag())
	}
	return token(value), nil
}
