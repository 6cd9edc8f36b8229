package otlptest

import (
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	wire "go.opentelemetry.io/proto/otlp/trace/v1"
)

// Span is a received span, with its IDs in hex and its values as text.
type Span struct {
	// Name leaves out an RPC's service.
	Name                string
	TraceID, ID, Parent string
	Start, End          time.Time
	// Error is the status's message.
	Error                string
	Attributes, Resource map[string]string
	// Links are the IDs of linked spans.
	Links []string
}

// Spans can be searched.
type Spans []Span

// Named returns the spans of that name.
func (s Spans) Named(name string) Spans {
	return s.where(func(span Span) bool { return span.Name == name })
}

// With returns the spans that have the attribute.
func (s Spans) With(key, value string) Spans {
	return s.where(func(span Span) bool { return span.Attributes[key] == value })
}

// Children returns a span's children, in the order in which they began.
func (s Spans) Children(parent Span) Spans {
	children := s.where(func(span Span) bool { return span.TraceID == parent.TraceID && span.Parent == parent.ID })
	slices.SortStableFunc(children, func(a, b Span) int { return a.Start.Compare(b.Start) })
	return children
}

// Tree reads like "drain(Draining(evict) Waiting)".
func (s Spans) Tree(root Span) string {
	var branches []string
	for _, child := range s.Children(root) {
		branches = append(branches, s.Tree(child))
	}
	if len(branches) == 0 {
		return root.Name
	}
	return root.Name + "(" + strings.Join(branches, " ") + ")"
}

func (s Spans) where(matches func(Span) bool) Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span Span) bool { return !matches(span) })
}

func decode(span *wire.Span, resource map[string]string) Span {
	moment := func(nanoseconds uint64) time.Time { return time.Unix(0, int64(nanoseconds)).UTC() } //nolint:gosec // it fits until 2262
	decoded := Span{
		Name: path.Base(span.GetName()), Error: span.GetStatus().GetMessage(),
		TraceID: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()), Parent: hex.EncodeToString(span.GetParentSpanId()),
		Start: moment(span.GetStartTimeUnixNano()), End: moment(span.GetEndTimeUnixNano()),
		Attributes: flatten(span.GetAttributes()), Resource: resource,
	}
	for _, link := range span.GetLinks() {
		decoded.Links = append(decoded.Links, hex.EncodeToString(link.GetSpanId()))
	}
	return decoded
}

func flatten(attributes []*common.KeyValue) map[string]string {
	flat := make(map[string]string, len(attributes))
	for _, attribute := range attributes {
		flat[attribute.GetKey()] = asText(attribute.GetValue())
	}
	return flat
}

func asText(value *common.AnyValue) string {
	switch typed := value.GetValue().(type) {
	case *common.AnyValue_IntValue:
		return strconv.FormatInt(typed.IntValue, 10)
	case *common.AnyValue_BoolValue:
		return strconv.FormatBool(typed.BoolValue)
	case *common.AnyValue_ArrayValue:
		var items []string
		for _, item := range typed.ArrayValue.GetValues() {
			items = append(items, asText(item))
		}
		return strings.Join(items, ",")
	}
	return value.GetStringValue()
}
