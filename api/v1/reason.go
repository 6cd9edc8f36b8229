package v1

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reason is one thing that keeps a node.
type Reason struct {
	Code Code `json:"code"`
	// Object is what to look at.
	Object Object `json:"object"`
	// Workload is the controller behind Object, when that is a pod.
	Workload Object `json:"workload,omitzero"`
	Message  string `json:"message"`
	Fix      Fix    `json:"fix"`
	// Until is when the reason ends by itself, if that is known.
	Until time.Time `json:"until,omitzero"`
}

// HasCode reports whether any of the reasons has the code.
func HasCode(reasons []Reason, code Code) bool {
	return slices.ContainsFunc(reasons, func(r Reason) bool { return r.Code == code })
}

// Object names an API object, a pool or a part of Ebb. Its JSON reads like "Pod default/debug".
type Object struct {
	Kind, Namespace, Name string
}

// poolKind is the one kind whose names may hold a slash.
const poolKind = "Pool"

// ObjectOf names an API object.
func ObjectOf(kind string, object metav1.Object) Object {
	return Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// PoolObject names a pool.
func PoolObject(name string) Object { return Object{Kind: poolKind, Name: name} }

// Key reads like "default/debug", or is the name alone outside a namespace.
func (o Object) Key() string {
	if o.Namespace == "" {
		return o.Name
	}
	return o.Namespace + "/" + o.Name
}

func (o Object) String() string {
	if o.Name == "" {
		return o.Kind
	}
	return o.Kind + " " + o.Key()
}

// MarshalText implements [encoding.TextMarshaler].
func (o Object) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (o *Object) UnmarshalText(data []byte) error {
	kind, key, _ := strings.Cut(string(data), " ")
	*o = Object{Kind: kind, Name: key}
	if namespace, name, found := strings.Cut(key, "/"); found && kind != poolKind {
		o.Namespace, o.Name = namespace, name
	}
	return nil
}

// Fix is what would end a reason. Its JSON is one sentence, which reads back as advice alone.
type Fix struct {
	// Advice has no closing mark if a command follows.
	Advice string
	// Command is safe to paste into a POSIX shell. It may be empty.
	Command string
	// Manifest is set if an object makes the change.
	Manifest *Manifest
	// Risk is what the change could cost, if anything.
	Risk string
}

// After puts some words before the advice.
func (f Fix) After(words string) Fix {
	f.Advice = words + " " + f.Advice
	return f
}

func (f Fix) String() string {
	if f.Command == "" {
		return f.Advice
	}
	return f.Advice + ": " + f.Command
}

// MarshalText implements [encoding.TextMarshaler].
func (f Fix) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Fix) UnmarshalText(data []byte) error {
	*f = Fix{Advice: string(data)}
	return nil
}
