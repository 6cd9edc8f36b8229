package settings

import (
	"encoding"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/testing/doctest"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const referenceIntro = `# Settings

These are the keys of the settings file, which the chart takes under its value "settings".
[Configuring Ebb](../guides/configure.md) has the file's syntax, examples and the ways to override it.

`

var referenceColumns = []string{"Key", "Type", "Default", "Meaning"}

// A key's meaning is its field's doc comment, less the field's name and an "is" or "are" after it.
// Text in double quotes becomes code, and the path of a page becomes a link. Where the zero value
// stands for something, the comment ends with "Default: ...".
func TestTheReferenceIsCurrent(t *testing.T) {
	r := reference{t: t, comments: fieldComments(t)}
	var general [][]string
	var sections strings.Builder
	root := reflect.ValueOf(Default()).Elem()
	for _, key := range keysOf(root) {
		rows := r.rows(root, key, "")
		if len(rows) == 1 {
			general = append(general, rows...)
			continue
		}
		meaning := rows[0][len(referenceColumns)-1]
		fmt.Fprintf(&sections, "## %s\n\n%s\n\n%s", key.name, meaning, doctest.Table(referenceColumns, rows[1:]))
	}
	page := quoted.ReplaceAllString(referenceIntro, "`$1`") + "## General\n\n" + doctest.Table(referenceColumns, general) + sections.String()
	doctest.Golden(t, "../../docs/reference/settings.md", page)
}

// fieldComments returns the doc comment of each struct field in this package, by "Type.Field".
func fieldComments(t *testing.T) map[string]string {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	comments := map[string]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType {
				continue
			}
			if section, isStruct := spec.Type.(*ast.StructType); isStruct {
				for _, field := range section.Fields.List {
					comments[spec.Name.Name+"."+nameOf(field)] = strings.Join(strings.Fields(field.Doc.Text()), " ")
				}
			}
		}
	}
	return comments
}

func nameOf(field *ast.Field) string {
	if len(field.Names) > 0 {
		return field.Names[0].Name
	}
	if embedded, ok := field.Type.(*ast.SelectorExpr); ok {
		return embedded.Sel.Name
	}
	return ""
}

type reference struct {
	t        *testing.T
	comments map[string]string
}

var (
	quoted    = regexp.MustCompile(`"([^"]*)"`)
	namedPage = regexp.MustCompile(`docs/(\w+/([\w-]+\.md)(#[\w-]+)?)`)
	linkVerb  = regexp.MustCompile(`^(is|are) `)
)

// rows returns the row of a key, and then those of the keys below it.
func (r reference) rows(section reflect.Value, k key, parent path) [][]string {
	name, field := parent.child(k.name), fieldOf(section, k)
	comment, ok := strings.CutPrefix(r.comments[section.Type().Name()+"."+field], field+" ")
	require.True(r.t, ok, "%s.%s needs a doc comment that starts with its name", section.Type().Name(), field)
	comment = quoted.ReplaceAllString(linkVerb.ReplaceAllString(comment, ""), "`$1`")
	comment = namedPage.ReplaceAllString(comment, "[$2](../$1)")
	meaning, byDefault, isStated := strings.Cut(strings.ToUpper(comment[:1])+comment[1:], " Default: ")
	if isStated {
		assert.True(r.t, k.field.IsZero(), "%s has a default in the code, so its comment must not state one", name)
	} else {
		byDefault = defaultOf(k.field)
	}
	rows := [][]string{{doctest.Code(string(name)), typeOf(k.field.Type()), strings.TrimSuffix(byDefault, "."), meaning}}

	below := k.field
	if below.Kind() == reflect.Slice {
		below, name = reflect.New(below.Type().Elem()).Elem(), name+"[]"
	}
	if typeOf(below.Type()) == objectType {
		for _, child := range keysOf(below) {
			rows = append(rows, r.rows(below, child, name)...)
		}
	}
	return rows
}

// fieldOf returns the name of the field that holds a key's value. It goes by the address, since a profile's fields have no tags.
func fieldOf(section reflect.Value, k key) (name string) {
	for field, value := range section.Fields() {
		if value.Addr().Pointer() <= k.field.Addr().Pointer() {
			name = field.Name
		}
	}
	return name
}

const objectType = "object"

func typeOf(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[metav1.Duration](), reflect.TypeFor[time.Duration]():
		return "duration"
	case reflect.TypeFor[Millicores](), reflect.TypeFor[Bytes]():
		return "quantity"
	case reflect.TypeFor[NodeCount]():
		return "integer or percentage"
	case reflect.TypeFor[TimeOfDay](), reflect.TypeFor[Weekday]():
		return "string"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.Slice:
		return "list of " + typeOf(t.Elem()) + "s"
	case reflect.Struct:
		return objectType
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	default:
		return t.Kind().String()
	}
}

func defaultOf(field reflect.Value) string {
	switch kind := typeOf(field.Type()); {
	case kind == objectType:
		return ""
	case field.IsZero() && (kind == "quantity" || field.Kind() == reflect.Slice || field.Kind() == reflect.String):
		return "none"
	case field.Kind() == reflect.Slice:
		return fmt.Sprintf("%d entries", field.Len())
	}
	switch value := field.Interface().(type) {
	case metav1.Duration:
		return doctest.Code(text.Duration(value.Duration))
	case time.Duration:
		return doctest.Code(text.Duration(value))
	case encoding.TextMarshaler:
		written, _ := value.MarshalText() // None of the settings' types fails.
		return doctest.Code(string(written))
	default:
		return doctest.Code(fmt.Sprint(value))
	}
}
