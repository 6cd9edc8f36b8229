package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// groupsIn returns the node groups of the first answer of `ebb machines`.
func groupsIn(path string) (groups []kwok.Group, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var advice ebbv1.MachineAdvice
	if err := json.Unmarshal(data, &advice); err != nil || len(advice.Total.Answers) == 0 {
		return nil, fmt.Errorf("%s is not the output of ebb machines -o json", path)
	}
	for _, pool := range advice.Pools {
		for _, group := range pool.Answers[0].Create {
			node := group.Node
			if node == nil {
				return nil, fmt.Errorf("%s: %s is a NodePool, and the demo has no Karpenter", path, group.Name)
			}
			groups = append(groups, kwok.Group{ID: pools.ID(group.Name), MaxSize: 2 * group.Machines, Template: &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Labels: node.Labels},
				Spec:       corev1.NodeSpec{Taints: node.Taints},
				Status:     corev1.NodeStatus{Capacity: node.Capacity, Allocatable: node.Allocatable},
			}})
		}
	}
	return groups, nil
}

func (d *demo) addGroups(ctx context.Context) error {
	existing, err := kwok.Groups(ctx, d.rig.Client, rig.Namespace)
	if err != nil {
		return err
	}
	return kwok.Install(ctx, d.rig.Client, rig.Namespace, append(existing, d.groups...))
}
