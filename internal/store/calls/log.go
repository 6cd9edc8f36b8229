package calls

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
)

// ConfigMapName names the ConfigMap, in Ebb's namespace, that holds the calls.
const ConfigMapName = "ebb-traces"

const (
	// foldSpan is the most time that one entry covers, which keeps its slowest call a recent one.
	foldSpan = time.Hour
	maxNodes = 5
)

var callLog = ledger.Log[Call]{
	Title:      "the list of calls",
	ConfigMap:  ConfigMapName,
	Version:    1,
	MaxEntries: 300,
	MaxBytes:   128 << 10,
	TimeOf:     func(c Call) time.Time { return c.Time },
	GroupOf:    func(c Call) string { return string(c.group()) },
	Fold:       fold,
}

// Read returns the recent calls, newest first. There are none until a sidecar has been called.
func Read(ctx context.Context, client kubernetes.Interface, namespace string) ([]Call, error) {
	return callLog.List(ctx, client, namespace)
}

// Follow calls show for each recent call, oldest first, and then for each new
// one, until ctx ends. Repeats arrive as the same entry with a higher Count.
func Follow(ctx context.Context, client kubernetes.Interface, namespace string, show func(Call) error) error {
	return callLog.Follow(ctx, client, namespace, show)
}

// group is equal for calls that compete for room, in memory and in the ConfigMap.
// A flood of one group takes no room from the rest.
type group string

func (c *Call) group() group {
	return group(string(c.Kind) + c.Method + string(c.Alteration.Kind))
}

// likeness is equal for calls that are folded. It leaves out the server, so
// that a restart or a second Ebb adds no entries of its own.
type likeness struct {
	method, code, err, pool string
	delta                   int
	alteration              Alteration
}

func (c *Call) likeness() likeness {
	return likeness{method: c.Method, code: c.Code, err: c.Error, pool: c.Pool, delta: c.Delta, alteration: c.Alteration}
}

// isStanding is true of an answer that the autoscaler gets on every loop, for good.
func (c *Call) isStanding() bool {
	return c.Kind == Polling || c.Kind == Altered && c.Alteration.Kind != NodeMinimum
}

func fold(records []ledger.Record[Call], call Call) (folded Call, replaces int) {
	if call.Kind == Change {
		return call, -1
	}
	for i, record := range slices.Backward(records) {
		switch earlier := record.Entry; {
		case earlier.likeness() != call.likeness():
		case call.Time.Sub(earlier.First) <= foldSpan:
			earlier.absorb(&call)
			return earlier, i
		case call.isStanding():
			return call, i
		default:
			return call, -1
		}
	}
	return call, -1
}

// absorb counts calls that are alike, in whichever order they were made.
func (c *Call) absorb(other *Call) {
	c.Count += other.Count
	c.Slowest.Duration = max(c.Slowest.Duration, other.Slowest.Duration)
	if other.First.Before(c.First) {
		c.First = other.First
	}
	if !other.Time.Before(c.Time) {
		c.Time, c.Server, c.TraceID = other.Time, other.Server, other.TraceID
	}
	c.MoreNodes = c.MoreNodes || other.MoreNodes
	for _, node := range other.Nodes {
		c.name(node)
	}
}

func (c *Call) name(node string) {
	if slices.Contains(c.Nodes, node) {
		return
	}
	if len(c.Nodes) == maxNodes {
		c.Nodes, c.MoreNodes = slices.Delete(c.Nodes, 0, 1), true
	}
	c.Nodes = append(c.Nodes, node)
}
