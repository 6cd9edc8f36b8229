package settings

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
)

// key is a name that a mapping may hold, and the field that takes its value.
type key struct {
	name  string
	alias string
	field reflect.Value
}

func (k key) answersTo(name string) bool { return name == k.name || k.alias != "" && name == k.alias }

// keysOf returns the keys of a struct, by its JSON tags.
func keysOf(section reflect.Value) []key {
	if profile, ok := reflect.TypeAssert[*AutoscalerProfile](section.Addr()); ok {
		return profile.keys()
	}
	var keys []key
	for field, value := range section.Fields() {
		if field.Anonymous {
			keys = append(keys, keysOf(value)...)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key{name: name, field: value})
	}
	return keys
}

// unknownKeyHint points from a key that a section lacks to the one that was meant.
func unknownKeyHint(name string, keys []key) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.name
	}
	if meant, ok := closest(name, names); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	if homes := sectionsWith(name); len(homes) > 0 {
		return "it belongs " + strings.Join(homes, " or ")
	}
	return "the keys here are " + strings.Join(names, ", ")
}

// sectionsWith finds the place of a key that is spelt right and indented wrong.
func sectionsWith(name string) []string {
	var homes []string
	for _, section := range keysOf(reflect.ValueOf(&Settings{}).Elem()) {
		if section.name == name {
			homes = append(homes, "at the top level")
		}
		if section.field.Kind() != reflect.Struct {
			continue
		}
		for _, key := range keysOf(section.field) {
			if key.answersTo(name) {
				homes = append(homes, "under "+section.name)
			}
		}
	}
	return homes
}

var separators = strings.NewReplacer("-", "", "_", "")

// closest returns the candidate that a word is a likely misspelling of.
func closest(word string, candidates []string) (string, bool) {
	const maxEdits = 3
	if len(word) > maxValueBytes {
		return "", false
	}
	fold := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	best, fewest := "", min(maxEdits, (len(word)+1)/3)+1
	for _, candidate := range candidates {
		if edits := levenshtein.ComputeDistance(fold(word), fold(candidate)); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best, best != ""
}

func camelCase(kebab string) string {
	words := strings.Split(kebab, "-")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}
