package sizing

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Code says why a size is not simply the policy's. docs/reference/size-reasons.md explains each.
type Code string

// The codes that come from the usage and the settings.
const (
	NoHistory      Code = "NoHistory"
	ThinHistory    Code = "ThinHistory"
	StaleMetrics   Code = "StaleMetrics"
	PartialMetrics Code = "PartialMetrics"
	FailingMetrics Code = "FailingMetrics"
	AtFloor        Code = "Floor"
	AtMinimum      Code = "Minimum"
	AtMaximum      Code = "Maximum"
	OOMKilled      Code = "OOMKilled"
	OOMCap         Code = "OOMCap"
	NodeOOM        Code = "NodeOOM"
	CPUPressure    Code = "CPUPressure"
)

// The codes that come from the guards.
const (
	OptedOut          Code = "OptedOut"
	Placeholder       Code = "Placeholder"
	UnderVPA          Code = "VerticalPodAutoscaler"
	UnderHPA          Code = "HorizontalPodAutoscaler"
	PodLevelResources Code = "PodLevelResources"
	NoController      Code = "NoController"
	CannotCheck       Code = "CannotCheck"
	Sensitive         Code = "Sensitive"
	BestEffort        Code = "BestEffort"
	Guaranteed        Code = "Guaranteed"
	ReservedMemory    Code = "ReservedMemory"
	Burstable         Code = "Burstable"
	AtLimit           Code = "Limit"
	LimitRange        Code = "LimitRange"
	ResourceQuota     Code = "ResourceQuota"
	NodeSize          Code = "NodeSize"
)

// Reason explains one thing about a size.
type Reason struct {
	Code Code `json:"code"`
	// Resource is empty if the reason holds for both.
	Resource corev1.ResourceName `json:"resource,omitempty"`
	Message  string              `json:"message"`
}

func (d dimension) because(code Code, format string, args ...any) Reason {
	return Reason{Code: code, Resource: d.name, Message: fmt.Sprintf(format, args...)}
}
