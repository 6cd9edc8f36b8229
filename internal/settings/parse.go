package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

// MaxSize is the largest settings file, in bytes. It is also the most that a ConfigMap holds.
const MaxSize = 1 << 20

// maxEntries is more than every list has at its longest.
const maxEntries = 100_000

// Load reads the settings file at path.
func Load(path string) (*Settings, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads settings from YAML or JSON and fills in the defaults. The error
// lists every problem, one a line, each with name and a line number.
func Parse(name string, data []byte) (*Settings, error) {
	root, err := onlyDocument(name, data)
	if err != nil {
		return nil, err
	}
	s, r := Default(), newReport(name)
	if root != nil {
		decode(r, root, reflect.ValueOf(s).Elem(), "")
	}
	s.validate(r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// LoadProfile reads an autoscaler profile from the output of `az aks show`,
// or from a file that holds only the profile.
func LoadProfile(name string, data []byte) (AutoscalerProfile, error) {
	root, err := onlyDocument(name, data)
	if err != nil {
		return AutoscalerProfile{}, err
	}
	if root == nil {
		return AutoscalerProfile{}, fmt.Errorf("%s: holds no autoscaler profile", name)
	}
	// The Azure CLI lifts a cluster's properties to the top. The REST API does not.
	root = descend(descend(root, "properties"), "autoScalerProfile")
	if yamltree.IsNull(root) {
		return AutoscalerProfile{}, fmt.Errorf("%s:%d: autoScalerProfile is null: the cluster does not use the autoscaler", name, root.Line)
	}
	profile, r := defaultProfile(), newReport(name)
	decode(r, root, reflect.ValueOf(&profile).Elem(), "")
	profile.validate(r, "")
	if err := r.err(); err != nil {
		return AutoscalerProfile{}, err
	}
	return profile, nil
}

// onlyDocument returns the root of a file's one document, or nil if it is empty.
func onlyDocument(name string, data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if yamltree.Entries(data) > maxEntries {
		return nil, fmt.Errorf("%s: more than the limit of %d entries", name, maxEntries)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, checkAliases(name, root)
		case err != nil:
			return nil, fmt.Errorf("%s: %.300s%s", name, err.Error(), likelyCause(data))
		case yamltree.IsNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document; want one", name, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// checkAliases holds a document, which may be nil, to a file's limits with its aliases written out.
func checkAliases(name string, root *yaml.Node) error {
	if allowance := (yamltree.Allowance{Values: 2 * maxEntries, Bytes: MaxSize}); root != nil && allowance.Spend(root) != nil {
		return fmt.Errorf("%s: YAML aliases take it past the limit of %d MiB or %d entries", name, MaxSize>>20, maxEntries)
	}
	return nil
}

// slips are what pasting or an editor leaves in a file, and the parser's message does not name.
var slips = []struct {
	sign *regexp.Regexp
	name string
}{
	{regexp.MustCompile("(?m)^```"), "a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "a tab in its indentation; use spaces"},
	{regexp.MustCompile(`\x{a0}`), "a no-break space; use a plain one"},
}

func likelyCause(data []byte) string {
	for _, slip := range slips {
		if at := slip.sign.FindIndex(data); at != nil {
			return fmt.Sprintf(" (line %d has %s)", 1+bytes.Count(data[:at[0]], []byte("\n")), slip.name)
		}
	}
	return ""
}

// descend returns the value of a mapping's key, or the node itself if it has no such key.
func descend(node *yaml.Node, name string) *yaml.Node {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == name {
				return pair[1]
			}
		}
	}
	return node
}
