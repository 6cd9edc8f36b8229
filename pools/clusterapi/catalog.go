package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// coreVersions are those of Cluster API that Ebb can read, the best first.
var coreVersions = []string{"v1beta2", "v1beta1"}

var errNotServed = errors.New("the management cluster does not serve it")

// catalog finds out, and remembers, which resource holds a kind. A REST mapper
// would not do: it takes a version that it failed to read for one that is absent.
type catalog struct {
	client *discovery.DiscoveryClient
	known  kit.Memo[schema.GroupKind, schema.GroupVersionResource]
}

// core returns one of Cluster API's own resources, in the version in which Clusters are served.
func (c *catalog) core(ctx context.Context, k kind) (schema.GroupVersionResource, error) {
	clusters, err := c.find(ctx, schema.GroupKind{Group: apiGroup, Kind: string(kindCluster)})
	return clusters.GroupVersion().WithResource(k.resource()), err
}

func (k kind) resource() string { return strings.ToLower(string(k)) + "s" }

func (c *catalog) find(ctx context.Context, groupKind schema.GroupKind) (schema.GroupVersionResource, error) {
	resource, err := c.known.Get(groupKind, func() (schema.GroupVersionResource, error) { return c.discover(ctx, groupKind) })
	if err != nil {
		return resource, fmt.Errorf("discover %s: %w", groupKind, kit.MarkDenial(err))
	}
	return resource, nil
}

// forget has the next lookup of a resource ask again.
func (c *catalog) forget(resource schema.GroupVersionResource) {
	c.known.Forget(func(known schema.GroupVersionResource) bool { return known == resource })
}

func (c *catalog) discover(ctx context.Context, groupKind schema.GroupKind) (schema.GroupVersionResource, error) {
	versions, err := c.versions(ctx, groupKind.Group)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	for _, version := range versions {
		groupVersion := groupKind.WithVersion(version).GroupVersion()
		served, err := c.client.ServerResourcesForGroupVersionWithContext(ctx, groupVersion.String())
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return schema.GroupVersionResource{}, err
		}
		for _, resource := range served.APIResources {
			if isSubresource := strings.Contains(resource.Name, "/"); resource.Kind == groupKind.Kind && !isSubresource {
				return groupVersion.WithResource(resource.Name), nil
			}
		}
	}
	if len(versions) == 0 {
		return schema.GroupVersionResource{}, errNotServed
	}
	return schema.GroupVersionResource{}, fmt.Errorf("%w in version %s", errNotServed, strings.Join(versions, " or "))
}

// versions returns those of an API group to try, the best first.
func (c *catalog) versions(ctx context.Context, name string) ([]string, error) {
	if name == apiGroup {
		return coreVersions, nil
	}
	served, err := c.client.ServerGroupsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	var versions []string
	for _, group := range served.Groups {
		for _, version := range group.Versions {
			if group.Name == name {
				versions = append(versions, version.Version)
			}
		}
	}
	return versions, nil
}
