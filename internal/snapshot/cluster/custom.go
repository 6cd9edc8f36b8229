package cluster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// The times between lists. Unlike a watch, a list takes the coming and going of a kind's definition in its stride.
const (
	vpaPoll      = 30 * time.Second
	nodePoolPoll = 10 * time.Second
)

// polled follows a custom resource.
type polled[T Object] struct {
	// items is nil while they cannot be read.
	items atomic.Pointer[[]T]
	// isSettled is true once the first list has ended, well or not.
	isSettled atomic.Bool
}

func (p *polled[T]) follow(ctx context.Context, client kubernetes.Interface, kind Kind, interval time.Duration) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		defer p.isSettled.Store(true)
		ctx, cancel := context.WithTimeout(ctx, interval)
		defer cancel()
		items, err := fetchCustom[T](ctx, client, kind)
		if err == nil {
			slices.SortFunc(items, ByName)
			p.items.Store(&items)
			return
		}
		logr.FromContextOrDiscard(ctx).V(1).Info("Cannot follow an optional kind", "resource", kind.Resource, "cause", err.Error())
		// As with a watch, the last answer outlasts an outage.
		if apierrors.IsForbidden(err) {
			p.items.Store(nil)
		}
	}, interval)
}

// latest returns the items, or else adds the kind to those that are unread.
func (p *polled[T]) latest(kind Kind, unread *[]string) []T {
	if items := p.items.Load(); items != nil {
		return *items
	}
	*unread = append(*unread, kind.Resource)
	return nil
}

// fetchCustom lists a custom resource. A cluster that lacks its definition has none.
func fetchCustom[T Object](ctx context.Context, client kubernetes.Interface, kind Kind) ([]T, error) {
	api, root := client.Discovery().RESTClient(), "/apis/"+kind.GroupVersion().String()
	// Discovery needs no right, whereas a list is forbidden before it is not found.
	err := api.Get().AbsPath(root).Do(ctx).Error()
	var items []T
	if err == nil {
		items, err = listJSON[T](ctx, api.Get().AbsPath(root, kind.Resource).Param("resourceVersion", "0"))
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return items, err
}
