// Package yamltree bounds what a piece of YAML may cost, and turns its tree into JSON.
package yamltree

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// MaxDepth is the limit of the JSON and YAML libraries, applied to aliases too.
const MaxDepth = 10_000

// Entries counts the punctuation that can start an entry of a list or a mapping, also within strings and comments.
// The parser has no limit of its own, and takes some 200 bytes for a key or a value, of which an entry has two at most.
func Entries(text []byte) int {
	entries := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{', ':', '?':
			entries++
		case '-':
			// Some line breaks are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				entries++
			}
		}
	}
	return entries
}

// ErrTooLarge says that a tree has used up its [Allowance].
var ErrTooLarge = errors.New("YAML aliases make the document too large")

// Allowance is how much more a tree may stand for, with its aliases written out.
type Allowance struct{ Values, Bytes int }

// Spend takes a tree's size off the allowance. It stops as soon as that is used up.
func (a *Allowance) Spend(root *yaml.Node) error { return a.spend(root, 0) }

func (a *Allowance) spend(node *yaml.Node, depth int) error {
	a.Values--
	if a.Bytes -= 1 + escapedSize(node); a.Values < 0 || a.Bytes < 0 {
		return ErrTooLarge
	}
	if depth > MaxDepth {
		return fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return a.spend(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if err := a.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// escapedSize allows for the control codes that only double quotes can hold, and that JSON spells out.
func escapedSize(node *yaml.Node) int {
	size := len(node.Value)
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		for _, r := range node.Value {
			if r < ' ' {
				size += len(`u0000`)
			}
		}
	}
	return size
}
