// Package poolstest provides a scripted back end for tests.
package poolstest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/pools"
)

// Method names a method of [Backend].
type Method string

// The methods of [Backend].
const (
	Pools              Method = "Pools"
	IncreaseSize       Method = "IncreaseSize"
	DecreaseTargetSize Method = "DecreaseTargetSize"
	DeleteNodes        Method = "DeleteNodes"
	SetMinimum         Method = "SetMinimum"
	Template           Method = "Template"
)

// Hook runs inside a call. It can fail it, delay it or panic.
type Hook func(ctx context.Context) error

// Backend records the writes that it accepts and does not apply them: its pools
// change only when the test says so.
type Backend struct {
	mu       sync.Mutex
	pools    []pools.Pool
	template *corev1.Node
	hooks    map[Method]Hook
	calls    map[Method]int
	writes   []string
}

// NewBackend returns a back end with the given pools and no template.
func NewBackend(all ...pools.Pool) *Backend {
	return &Backend{pools: all, hooks: map[Method]Hook{}, calls: map[Method]int{}}
}

// SetPools replaces the pools for the reads that begin from now on.
func (b *Backend) SetPools(all ...pools.Pool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pools = all
}

// SetTemplate gives every pool a template.
func (b *Backend) SetTemplate(node *corev1.Node) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.template = node
}

// On sets a method's hook, or removes it if hook is nil.
func (b *Backend) On(method Method, hook Hook) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hooks[method] = hook
}

// Hang blocks a method, whatever its context, until release is called.
func (b *Backend) Hang(method Method) (release func()) {
	released := make(chan struct{})
	b.On(method, func(context.Context) error {
		<-released
		return nil
	})
	return sync.OnceFunc(func() { close(released) })
}

// Calls counts the calls of a method that have begun.
func (b *Backend) Calls(method Method) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls[method]
}

// Writes lists the accepted writes, such as "IncreaseSize general 2".
func (b *Backend) Writes() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.writes)
}

// Pools returns the pools as they were when the call began, with the hook's error.
func (b *Backend) Pools(ctx context.Context) ([]pools.Pool, error) {
	b.mu.Lock()
	all := b.pools
	b.mu.Unlock()
	return all, b.enter(ctx, Pools)
}

// Template returns what SetTemplate set, which may be nil.
func (b *Backend) Template(ctx context.Context, _ pools.ID) (*corev1.Node, error) {
	if err := b.enter(ctx, Template); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.template, nil
}

// IncreaseSize records the write.
func (b *Backend) IncreaseSize(ctx context.Context, id pools.ID, delta int) error {
	return b.write(ctx, IncreaseSize, id, strconv.Itoa(delta))
}

// DecreaseTargetSize records the write.
func (b *Backend) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	return b.write(ctx, DecreaseTargetSize, id, strconv.Itoa(delta))
}

// SetMinimum records the write.
func (b *Backend) SetMinimum(ctx context.Context, id pools.ID, size int) error {
	return b.write(ctx, SetMinimum, id, strconv.Itoa(size))
}

// DeleteNodes records the write, with the nodes' names.
func (b *Backend) DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return b.write(ctx, DeleteNodes, id, strings.Join(names, ","))
}

func (b *Backend) write(ctx context.Context, method Method, id pools.ID, argument string) error {
	if err := b.enter(ctx, method); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.writes = append(b.writes, fmt.Sprintf("%s %s %s", method, id, argument))
	return nil
}

func (b *Backend) enter(ctx context.Context, method Method) error {
	b.mu.Lock()
	b.calls[method]++
	hook := b.hooks[method]
	b.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx)
}
