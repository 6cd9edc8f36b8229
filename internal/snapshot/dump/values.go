package dump

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// jsonOptions match the API server, which lets any bytes into a string.
var jsonOptions = jsontext.AllowInvalidUTF8(true)

// objectOptions decode an API object.
var objectOptions = json.JoinOptions(jsonOptions, json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFunc(unmarshalQuantity), json.UnmarshalFunc(unmarshalTime))))

// Parsing or comparing a quantity such as 1e-999999999 works out every digit, which takes hours.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

const maxQuantityLength = 64

func unmarshalQuantity(value []byte, quantity *resource.Quantity) error {
	if isMasked(value) {
		return errMasked
	}
	if len(value) > maxQuantityLength || bytes.ContainsAny(value, "eE") && hugeExponent.Match(value) {
		return errQuantityRange
	}
	return quantity.UnmarshalJSON(value)
}

// unmarshalTime also takes a space before the hour, which is how Python's YAML library writes a time back.
func unmarshalTime(value []byte, t *metav1.Time) error {
	return t.UnmarshalJSON(bytes.Replace(value, []byte(" "), []byte("T"), 1))
}

// explainField names the field that does not fit, in the terms of a manifest.
func explainField(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok || mismatch.GoType == nil {
		return err
	}
	field := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
	if mismatch.Err != nil && describe(mismatch.GoType) == anObject {
		return fmt.Errorf("%s: %w", field, mismatch.Err)
	}
	return fmt.Errorf("%s: want %s", field, describe(mismatch.GoType))
}

const anObject = "an object"

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[metav1.Time]() || t == reflect.TypeFor[*metav1.Time]() {
		return "a time such as 2026-01-31T12:00:00Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string (put quotes around a number, true or false)"
	case reflect.Bool:
		return "true or false"
	case reflect.Int32, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	default:
		return anObject
	}
}
