package wiretest

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// OldDurations encodes an options message's three durations as releases up to
// 1.34 do: each a metav1.Duration, which counts nanoseconds.
func OldDurations(unneeded, unready, provision time.Duration) Message {
	return Fields(
		Embed(3, Int(1, unneeded.Nanoseconds())),
		Embed(4, Int(1, unready.Nanoseconds())),
		Embed(5, Int(1, provision.Nanoseconds())),
	)
}

// NewDurations encodes them as releases from 1.35 do: each a protobuf Duration,
// which counts seconds.
func NewDurations(unneeded, unready, provision time.Duration) Message {
	return Fields(
		Embed(8, Int(1, int64(unneeded/time.Second))),
		Embed(9, Int(1, int64(unready/time.Second))),
		Embed(10, Int(1, int64(provision/time.Second))),
	)
}

// Period encodes a price request's start time under the given number, and its
// end time under the next.
func Period(number protowire.Number, start, end time.Time) Message {
	return Fields(Embed(number, Int(1, start.Unix())), Embed(number+1, Int(1, end.Unix())))
}

// Object encodes a v1.Node or v1.Pod that has only a name.
func Object(name string) Message {
	return Embed(1, String(1, name))
}

// Node encodes the ExternalGrpcNode of a machine of a poolstest pool.
func Node(name string) Message {
	return Fields(String(1, "test://"+name), String(2, name))
}
