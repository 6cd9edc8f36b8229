package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const aksAPIVersion = "2025-10-01"

func clusterID(config backendConfig) string {
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.ContainerService/managedClusters/%s",
		url.PathEscape(config.Subscription), url.PathEscape(config.ResourceGroup), url.PathEscape(config.AKSCluster))
}

func (c *client) agentPoolID(name string) string {
	return c.clusterID + "/agentPools/" + url.PathEscape(name)
}

func (c *client) nodeResourceGroup(ctx context.Context) (string, error) {
	type managedCluster struct {
		Properties struct {
			NodeResourceGroup string `json:"nodeResourceGroup"`
		} `json:"properties"`
	}
	cluster, err := get[managedCluster](ctx, c, c.url(c.clusterID, aksAPIVersion))
	if err == nil && cluster.Properties.NodeResourceGroup == "" {
		err = errors.New("it has no node resource group")
	}
	return cluster.Properties.NodeResourceGroup, explain(err, "read the AKS cluster", readCluster)
}

func (c *client) agentPools(ctx context.Context) ([]agentPool, error) {
	type agentPoolPage struct {
		Value    []agentPool `json:"value"`
		NextLink string      `json:"nextLink"`
	}
	return kit.ListAll(func(link string) ([]agentPool, string, error) {
		page, err := get[agentPoolPage](ctx, c, cmp.Or(link, c.url(c.clusterID+"/agentPools", aksAPIVersion)))
		return page.Value, page.NextLink, explain(err, "list the agent pools", readAgentPools)
	})
}

func (c *client) agentPool(ctx context.Context, name string) (*agentPool, error) {
	pool, err := get[agentPool](ctx, c, c.url(c.agentPoolID(name), aksAPIVersion))
	return &pool, explain(err, "read agent pool "+name, readAgentPools)
}

// setAgentPoolProperty puts the pool back with one property changed, unless someone has changed it since it was read.
func setAgentPoolProperty[T int | tags](ctx context.Context, c *client, pool *agentPool, property string, value T) (operation, error) {
	body, err := withProperty(pool, property, value)
	if err != nil {
		return nil, err
	}
	started, err := write[rawAgentPool]{
		method: http.MethodPut,
		url:    c.url(c.agentPoolID(pool.name), aksAPIVersion),
		// Without an ETag, "*" still keeps the PUT from creating a pool that was deleted.
		ifMatch: cmp.Or(pool.ETag, "*"),
		body:    body,
	}.begin(ctx, c)
	return started, explain(err, fmt.Sprintf("set the %s of agent pool %s", property, pool.name), writeAgentPool)
}

func (c *client) deleteMachines(ctx context.Context, pool string, names []string) (operation, error) {
	type machineNames struct {
		MachineNames []string `json:"machineNames"`
	}
	started, err := write[machineNames]{
		method: http.MethodPost,
		url:    c.url(c.agentPoolID(pool)+"/deleteMachines", aksAPIVersion),
		body:   machineNames{names},
	}.begin(ctx, c)
	return started, explain(err, "delete machines of agent pool "+pool, deleteMachines)
}
