package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"k8s.io/apimachinery/pkg/util/sets"

	"cmp"

	"github.com/ebb-autoscaler/ebb/pools"
)

// unfit says why nobody may resize the group through Ebb. It is empty for most.
func (g group) unfit() pools.Obstacle {
	switch {
	case g.otherCluster != "":
		return pools.Obstacle{
			Cause: fmt.Sprintf("Auto Scaling group %s has this cluster's tag, but belongs to EKS cluster %s.", g.name, g.otherCluster),
			Fix:   "Correct --aws-cluster, or take the tag off the group.",
		}
	case g.isWeighted():
		return pools.Obstacle{
			Cause: fmt.Sprintf("Auto Scaling group %s counts weighted units, not machines.", g.name),
			Fix:   "Remove its instance weights, and set its desired capacity type to units.",
		}
	}
	return pools.Obstacle{}
}

// deletion says whether a machine of the group can go. unread is the failure, if
// any, to read the scaling policies or the state of an upgrade.
func (b *backend) deletion(g group, hasPolicy bool, unread error) pools.Deletion {
	return cmp.Or(pools.RefusedDeletion(g.unfit()), pools.UnsafeDeletion(b.risk(g, hasPolicy, unread)))
}

// risk says why Ebb should not empty a node of a group that the autoscaler may still shrink.
func (b *backend) risk(g group, hasPolicy bool, unread error) pools.Obstacle {
	switch {
	case aws.ToString(g.Status) != "":
		return pools.Obstacle{Cause: fmt.Sprintf("Auto Scaling group %s is being deleted.", g.name), Fix: "Wait for it to go."}
	case g.Operator != nil:
		return pools.Obstacle{
			Cause: fmt.Sprintf("Only %s may change Auto Scaling group %s.", aws.ToString(g.Operator.Principal), g.name),
			Fix:   "Resize the pool through that service.",
		}
	case hasPolicy:
		return pools.Obstacle{
			Cause: fmt.Sprintf("Auto Scaling group %s has a scaling policy, which could replace a deleted machine, or end a busy one once the minimum is lower.", g.name),
			Fix:   "Disable or delete the policy.",
		}
	case slices.ContainsFunc(g.machines, func(m machine) bool { return m.standby }):
		return pools.Obstacle{
			Cause: fmt.Sprintf("Auto Scaling group %s has a machine on standby, so its desired capacity does not count all of its nodes.", g.name),
			Fix:   "Put that machine back in service.",
		}
	case len(g.AvailabilityZones) > 1 && !g.hasSuspended("AZRebalance") && !b.options.AllowAZRebalance:
		return pools.Obstacle{
			Cause: fmt.Sprintf("Auto Scaling group %s rebalances its zones, so after a deletion AWS may end another node whatever its disruption budgets say.", g.name),
			Fix: fmt.Sprintf("Run `aws autoscaling suspend-processes --auto-scaling-group-name %s --scaling-processes AZRebalance`, "+
				"or accept the risk with --aws-allow-az-rebalance.", g.name),
		}
	case unread != nil:
		return unreadObstacle(g, unread)
	}
	return pools.Obstacle{}
}

// unreadObstacle leaves out AWS's own message, whose request ID would make the reason differ at each read.
func unreadObstacle(g group, err error) pools.Obstacle {
	obstacle := pools.Obstacle{
		Cause: fmt.Sprintf("Ebb cannot tell whether AWS is itself replacing or resizing Auto Scaling group %s.", g.name),
		Fix:   "Look for the failed call in Ebb's log.",
	}
	if denied, ok := errors.AsType[*deniedError](err); ok {
		obstacle.Fix = fmt.Sprintf("Allow Ebb %s.", denied.action)
	}
	return obstacle
}

// groupsWithPolicies names the groups that AWS resizes by itself. One listing
// of the account takes fewer calls than one for each group.
func (b *backend) groupsWithPolicies(ctx context.Context) (sets.Set[string], error) {
	return b.policies.Get(struct{}{}, func() (sets.Set[string], error) {
		names := sets.New[string]()
		input := &autoscaling.DescribePoliciesInput{MaxRecords: aws.Int32(pageSize)}
		for pages := autoscaling.NewDescribePoliciesPaginator(b.autoscaling, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				err = describePolicies.failed(err)
				b.options.Logger.Error(err, "Cannot read the scaling policies")
				return nil, err
			}
			for _, policy := range page.ScalingPolicies {
				if policy.Enabled == nil || *policy.Enabled {
					names.Insert(aws.ToString(policy.AutoScalingGroupName))
				}
			}
		}
		return names, nil
	})
}
