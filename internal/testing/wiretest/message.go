// Package wiretest lets tests speak the provider protocol byte by byte, without
// the generated code that they check, and makes their certificates.
package wiretest

import (
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Service starts the full name of every provider RPC.
const Service = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"

// Message is a run of encoded fields.
type Message []byte

// Fields joins fields into a message.
func Fields(fields ...Message) Message {
	return slices.Concat(fields...)
}

// Embed encodes a message field.
func Embed(number protowire.Number, fields ...Message) Message {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), Fields(fields...))
}

// String encodes a string field.
func String(number protowire.Number, value string) Message {
	return Embed(number, Message(value))
}

// Int encodes an integer, enum or boolean field.
func Int(number protowire.Number, value int64) Message {
	bits := uint64(value) //nolint:gosec // Protobuf sends a negative number as its two's complement.
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), bits)
}

// Double encodes a double field.
func Double(number protowire.Number, value float64) Message {
	return protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), math.Float64bits(value))
}

// Codec is a gRPC codec that passes a *[Message] through as it is.
type Codec struct{}

// Name is that of the codec that the other end uses.
func (Codec) Name() string {
	return "proto"
}

// Marshal returns the message's bytes.
func (Codec) Marshal(value any) ([]byte, error) {
	message, ok := value.(*Message)
	if !ok {
		return nil, fmt.Errorf("cannot send a %T", value)
	}
	return *message, nil
}

// Unmarshal copies the bytes into the message, leaving an empty one nil.
func (Codec) Unmarshal(data []byte, value any) error {
	message, ok := value.(*Message)
	if !ok {
		return fmt.Errorf("cannot receive a %T", value)
	}
	*message = append(Message(nil), data...)
	return nil
}
