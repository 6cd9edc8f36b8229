package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	itemsKey   = "items"
	listSuffix = "List"
)

var (
	errNotAnObject = errors.New("not a Kubernetes object")
	errSyntax      = errors.New("invalid")
	errOnePage     = errors.New("the list is one page of a longer one; fetch it without a limit")
	errNoType      = fmt.Errorf("%w: it needs an apiVersion and a kind", errNotAnObject)
)

// repeatedKeyError is what `kubectl get -o yaml >> dump.yaml` leads to.
func repeatedKeyError(name string) error {
	return fmt.Errorf(`the key %.60q appears twice; put a line "---" between documents`, name)
}

// objectType is what an object says that it is.
type objectType struct{ apiVersion, kind string }

func (t objectType) isComplete() bool { return t.apiVersion != "" && t.kind != "" }

func (t objectType) isList() bool { return strings.HasSuffix(t.kind, listSuffix) }

// note takes in one member of the object.
func (t *objectType) note(name string, value jsontext.Value) error {
	var field *string
	switch name {
	case "apiVersion":
		field = &t.apiVersion
	case "kind":
		field = &t.kind
	default:
		return nil
	}
	if json.Unmarshal(value, field, jsonOptions) != nil {
		return fmt.Errorf("%w: its %s is not a string", errNotAnObject, name)
	}
	if field == &t.kind {
		t.kind = properKind(t.kind)
	}
	return nil
}

// within fills in what an item leaves to its list, as the items of a PodList do.
func (t objectType) within(list objectType) objectType {
	itemKind := strings.TrimSuffix(list.kind, listSuffix)
	if !list.isList() || itemKind == "" {
		return t
	}
	return objectType{apiVersion: cmp.Or(t.apiVersion, list.apiVersion), kind: cmp.Or(t.kind, itemKind)}
}

// document gathers one top-level object or list, piece by piece.
type document struct {
	*file
	objectType
	at place
	// members holds everything but the items.
	members map[string]jsontext.Value
	size    int

	// isBareList says that the document is an array, as `jq .items` prints.
	isBareList bool
	hasItems   bool
	inItems    bool
	items      int
	// untyped holds the items that wait for the list's kind, which may come last.
	untyped []item
	peeker  *jsontext.Decoder
}

type item struct {
	raw jsontext.Value
	at  place
}

func (f *file) newDocument(line int) *document {
	f.documents++
	return &document{
		file:    f,
		at:      place{line: line, document: f.documents},
		members: map[string]jsontext.Value{},
		peeker:  &jsontext.Decoder{},
	}
}

func (d *document) nextItem(line int) place {
	return place{line: line, document: d.at.document, item: d.items + 1}
}

// reading returns the part of the document that is being read.
func (d *document) reading() place {
	if d.inItems {
		return d.nextItem(d.at.line)
	}
	return d.at
}

func (d *document) addMember(name string, value jsontext.Value) error {
	if _, repeated := d.members[name]; repeated {
		return repeatedKeyError(name)
	}
	if len(d.members) == maxMembers {
		return fmt.Errorf("an object has more than the limit of %d top-level keys", maxMembers)
	}
	d.members[name] = value.Clone()
	d.size += len(name) + len(value)
	if err := d.meter.checkObjectSize(d.size); err != nil {
		return err
	}
	return d.note(name, value)
}

func (d *document) addItem(raw jsontext.Value, line int) error {
	at := d.nextItem(line)
	d.items++
	if err := d.meter.spendObject(); err != nil {
		return at.wrap(err)
	}
	if t, err := typeOf(d.peeker, raw); err == nil && t.within(d.objectType).isComplete() {
		return at.wrap(d.addTyped(raw, t.within(d.objectType), 1))
	}
	d.untyped = append(d.untyped, item{raw.Clone(), at})
	return nil
}

func (d *document) finish() error {
	if err := d.meter.spendObject(); err != nil {
		return d.at.wrap(err)
	}
	if err := d.applyImplied(); err != nil {
		return d.at.wrap(err)
	}
	switch {
	case d.isBareList, d.isList():
		return d.finishList()
	case d.hasItems && d.kind == "":
		return d.at.wrap(fmt.Errorf("%w, or is no Kubernetes list: it has items and no kind", errCutOff))
	case d.hasItems && d.items > len(d.untyped):
		return d.at.wrap(fmt.Errorf("%w, or is no Kubernetes list: it has items and the kind %.60q", errCutOff, d.kind))
	case !d.isComplete():
		return d.at.wrap(errNoType)
	case d.objectType == objectType{"v1", "Status"}:
		return d.at.wrap(fmt.Errorf("the API server sent a message and no objects: %.200s", d.members["message"]))
	case len(d.members) == 2 && !d.hasItems:
		return d.at.wrap(fmt.Errorf("%w: the document has only an apiVersion and a kind", errCutOff))
	}
	raw, err := json.Marshal(d.members, jsonOptions, json.Deterministic(true))
	if err != nil {
		return d.at.wrap(err)
	}
	return d.at.wrap(d.addObject(raw, d.objectType))
}

// applyImplied types a document by its file's path, and refuses one that belies the path.
func (d *document) applyImplied() error {
	switch kind := strings.TrimSuffix(d.kind, listSuffix); {
	case d.implied.kind == "":
	case d.kind == "" && d.hasItems:
		d.objectType = objectType{d.implied.apiVersion, d.implied.kind + listSuffix}
	case d.kind == "":
		d.objectType = d.implied
	case kind != "" && kind != d.implied.kind:
		return fmt.Errorf("it has the kind %.60q, in a file for the kind %s", d.kind, d.implied.kind)
	}
	return nil
}

func (d *document) finishList() error {
	var page metav1.ListMeta
	if json.Unmarshal(d.members["metadata"], &page, jsonOptions) == nil && page.Continue != "" {
		return d.at.wrap(errOnePage)
	}
	if !d.isBareList {
		d.lists[d.kind]++
	}
	for i, waiting := range d.untyped {
		if err := d.addListed(waiting.raw, d.objectType, 1); err != nil {
			return waiting.at.wrap(err)
		}
		d.untyped[i].raw = nil
	}
	return nil
}

// addListed adds an item of a list that lies depth lists deep.
func (d *document) addListed(raw jsontext.Value, list objectType, depth int) error {
	t, err := typeOf(d.peeker, raw)
	if err != nil {
		return err
	}
	if t = t.within(list); !t.isComplete() {
		return errNoType
	}
	return d.addTyped(raw, t, depth)
}

func (d *document) addTyped(raw jsontext.Value, t objectType, depth int) error {
	if !t.isList() {
		return d.addObject(raw, t)
	}
	if depth >= maxListDepth {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}
	var list struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    jsontext.Value  `json:"items"`
	}
	if err := json.Unmarshal(raw, &list, jsonOptions); err != nil {
		return explainField(err)
	}
	if list.Metadata.Continue != "" {
		return errOnePage
	}
	return d.addNested(list.Items, t, depth+1)
}

// addNested reads the items of a list within a list one by one, since they may be millions of anything.
func (d *document) addNested(items jsontext.Value, list objectType, depth int) error {
	if len(items) == 0 || items.Kind() == 'n' {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(items), jsonOptions)
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '[' {
		return errors.New("items: want a list")
	}
	for decoder.PeekKind() != ']' {
		inner, err := decoder.ReadValue()
		if err := cmp.Or(err, d.meter.spendObject()); err != nil {
			return err
		}
		if err := d.addListed(inner, list, depth); err != nil {
			return err
		}
	}
	return nil
}
