package dump

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Format is the syntax of a written dump.
type Format string

// The formats that [Write] knows.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

// syntax is the text of a List around its items. The kind comes last, so that
// a YAML file that is cut off cannot pass for a whole one.
type syntax struct {
	opening, separator, closing string
	// item writes one object, given its JSON.
	item func([]byte) []byte
}

var syntaxes = map[Format]syntax{
	JSON: {
		opening: `{"apiVersion": "v1", "items": [` + "\n", separator: ",\n", closing: "\n" + `], "kind": "List"}` + "\n",
		item: text.SafeJSON,
	},
	YAML: {
		opening: "apiVersion: v1\nitems:\n", closing: "kind: List\n",
		item: yamlItem,
	},
}

func yamlItem(object []byte) []byte {
	if item, ok := text.SafeYAML(fmt.Appendf(nil, "[%s]", object)); ok {
		return item
	}
	return fmt.Appendf(nil, "- %s\n", text.SafeJSON(object))
}

// Write writes the objects as one List, which [Read] and kubectl both take.
// It hides nothing: see [Redact].
func Write(w io.Writer, objects cluster.Objects, format Format) error {
	list, ok := syntaxes[format]
	if !ok {
		return fmt.Errorf("unknown format %q: want %s or %s", format, JSON, YAML)
	}
	out := bufio.NewWriterSize(w, bufferSize)
	if _, err := out.WriteString(list.opening); err != nil {
		return err
	}
	separator := ""
	for kind, object := range copiesOf(objects) {
		object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
		data, err := json.Marshal(object)
		if err != nil {
			return fmt.Errorf("write %s %q: %w", kind.Kind, object.GetName(), err)
		}
		if _, err := fmt.Fprintf(out, "%s%s", separator, list.item(data)); err != nil {
			return err
		}
		separator = list.separator
	}
	if _, err := out.WriteString(list.closing); err != nil {
		return err
	}
	return out.Flush()
}

// copiesOf yields a deep copy of each object, since the originals may be an informer's.
func copiesOf(objects cluster.Objects) iter.Seq2[cluster.Kind, cluster.Object] {
	return func(yield func(cluster.Kind, cluster.Object) bool) {
		for _, kind := range cluster.AllKinds {
			for _, object := range kind.Items(&objects) {
				if copied, ok := object.DeepCopyObject().(cluster.Object); ok && !yield(kind, copied) {
					return
				}
			}
		}
	}
}
