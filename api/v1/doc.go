// Package v1 is the plans, explanations, status and events that Ebb's commands print with -o json, for programs that read them.
// Fields and values may be added. None is renamed, reused or taken away.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIVersion is that of every answer.
const APIVersion = "ebb.dev/v1"

// TypeMeta heads an answer of a kind.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: APIVersion, Kind: kind}
}
