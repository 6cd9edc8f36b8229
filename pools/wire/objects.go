package wire

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools"
)

// EncodeTemplate converts a template node to both wire forms.
func EncodeTemplate(node *corev1.Node) (*protos.NodeGroupTemplateNodeInfoResponse, error) {
	encoded, err := node.Marshal()
	if err != nil {
		return nil, fmt.Errorf("encode the template: %w", err)
	}
	return &protos.NodeGroupTemplateNodeInfoResponse{NodeInfo: encoded, NodeBytes: encoded}, nil
}

// DecodeTemplate converts a template node from either wire form. A reply
// without a node, which would crash the autoscaler, is [pools.ErrUnsupported].
func DecodeTemplate(reply *protos.NodeGroupTemplateNodeInfoResponse) (*corev1.Node, error) {
	encoded := either(reply.GetNodeBytes(), reply.GetNodeInfo())
	if len(encoded) == 0 {
		return nil, fmt.Errorf("%w: the template has no node", pools.ErrUnsupported)
	}
	node := &corev1.Node{}
	if err := Unmarshal(encoded, node); err != nil {
		return nil, fmt.Errorf("decode the template: %w", err)
	}
	return node, nil
}

// Period is the time that a price is asked for.
type Period struct {
	Start, End time.Time
}

// EncodeNodePrice asks for a node's price in both wire forms.
func EncodeNodePrice(node pools.Node, period Period) *protos.PricingNodePriceRequest {
	start, end := timestamppb.New(period.Start), timestamppb.New(period.End)
	return &protos.PricingNodePriceRequest{
		Node:      EncodeNode(node),
		StartTime: start, EndTime: end,
		StartTimestamp: start, EndTimestamp: end,
	}
}

// DecodeNodePrice reads a request for a node's price in either wire form.
func DecodeNodePrice(request *protos.PricingNodePriceRequest) (pools.Node, Period, error) {
	if request.GetNode() == nil {
		return pools.Node{}, Period{}, fmt.Errorf("%w: no node to price", pools.ErrInvalid)
	}
	period, err := decodePeriod(request)
	return DecodeNode(request.GetNode()), period, err
}

// EncodePodPrice asks for a pod's price in both wire forms.
func EncodePodPrice(pod *corev1.Pod, period Period) (*protos.PricingPodPriceRequest, error) {
	encoded, err := pod.Marshal()
	if err != nil {
		return nil, fmt.Errorf("encode the pod: %w", err)
	}
	start, end := timestamppb.New(period.Start), timestamppb.New(period.End)
	return &protos.PricingPodPriceRequest{
		Pod: encoded, StartTime: start, EndTime: end,
		PodBytes: encoded, StartTimestamp: start, EndTimestamp: end,
	}, nil
}

// DecodePodPrice reads a request for a pod's price in either wire form.
func DecodePodPrice(request *protos.PricingPodPriceRequest) (*corev1.Pod, Period, error) {
	encoded := either(request.GetPodBytes(), request.GetPod())
	if len(encoded) == 0 {
		return nil, Period{}, fmt.Errorf("%w: no pod to price", pools.ErrInvalid)
	}
	pod := &corev1.Pod{}
	if err := Unmarshal(encoded, pod); err != nil {
		return nil, Period{}, fmt.Errorf("%w: decode the pod: %w", pools.ErrInvalid, err)
	}
	period, err := decodePeriod(request)
	return pod, period, err
}

type priceRequest interface {
	GetStartTime() *timestamppb.Timestamp
	GetEndTime() *timestamppb.Timestamp
	GetStartTimestamp() *timestamppb.Timestamp
	GetEndTimestamp() *timestamppb.Timestamp
}

func decodePeriod(request priceRequest) (Period, error) {
	start := cmp.Or(request.GetStartTimestamp(), request.GetStartTime())
	end := cmp.Or(request.GetEndTimestamp(), request.GetEndTime())
	if start == nil || end == nil {
		return Period{}, fmt.Errorf("%w: a price needs a start time and an end time", pools.ErrInvalid)
	}
	return Period{Start: start.AsTime(), End: end.AsTime()}, nil
}

func either(current, legacy []byte) []byte {
	if len(current) > 0 {
		return current
	}
	return legacy
}
