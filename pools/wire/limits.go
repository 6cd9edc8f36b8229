package wire

import (
	"errors"
	"fmt"
	"regexp"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// maxObjectBytes is twice what etcd stores.
	maxObjectBytes = 3 << 20
	// maxFields bounds the memory, since two bytes may become a container of 400.
	maxFields = 100_000
	// maxDepth is deeper than a pod or a node goes.
	maxDepth = 16
)

// Parsing or adding a quantity such as 1e-999999999 works out every digit, which takes hours.
var hugeQuantity = regexp.MustCompile(`^\s*[-+]?[\d.]*[eE][-+]?\d{4,}\s*$`)

// Unmarshal decodes a pod or a node, unless that would cost far more than any that a cluster holds.
func Unmarshal(encoded []byte, into interface{ Unmarshal([]byte) error }) error {
	if len(encoded) > maxObjectBytes {
		return fmt.Errorf("it is larger than the limit of %d MiB", maxObjectBytes>>20)
	}
	if err := new(fieldCount).add(encoded, 0); err != nil {
		return err
	}
	return into.Unmarshal(encoded)
}

// fieldCount walks messages without their schema. Text seldom reads as more than a few fields.
type fieldCount int

func (c *fieldCount) add(message []byte, depth int) error {
	for rest := message; depth < maxDepth; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return nil // It has ended, or is text, or else the decoder will say what is wrong.
		}
		field := rest[:size]
		if rest = rest[size:]; kind != protowire.BytesType {
			continue
		}
		if *c++; *c > maxFields {
			return fmt.Errorf("it has more than the limit of %d fields", maxFields)
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagSize:])
		// A quantity is a message of one string.
		if number == 1 && size == len(message) && hugeQuantity.Match(value) {
			return errors.New("it has a quantity that is out of range")
		}
		if err := c.add(value, depth+1); err != nil {
			return err
		}
	}
	return nil
}
