package holds_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestSurge(t *testing.T) {
	possible, pointless := holds.Surge{Possible: true}, holds.Surge{}
	downtime := func(obstacle string) holds.Surge { return holds.Surge{Obstacle: obstacle} }
	maxSurge := func(value intstr.IntOrString) func(fixture, ct.App) {
		return func(_ fixture, app ct.App) {
			app.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: &value}
		}
	}
	volume := func(mode corev1.PersistentVolumeAccessMode) func(fixture, ct.App) {
		return func(s fixture, app ct.App) {
			_, claim := s.Volume("data", corev1.LabelTopologyZone, "a")
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{mode}
			app.With(ct.Mounts("data"))
		}
	}
	quota := func(name corev1.ResourceName, used, hard string) func(fixture, ct.App) {
		return func(s fixture, _ ct.App) {
			s.ResourceQuotas = []*corev1.ResourceQuota{{
				ObjectMeta: ct.Meta("default", "team"),
				Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(hard)}},
				Status:     corev1.ResourceQuotaStatus{Used: corev1.ResourceList{name: resource.MustParse(used)}},
			}}
		}
	}
	const hash = "pod-template-hash"
	byHash := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: hash, Operator: metav1.LabelSelectorOpExists}}}
	service := func(namespace, key, value string) func(fixture, ct.App) {
		return func(s fixture, _ ct.App) {
			s.Services = []*corev1.Service{{ObjectMeta: ct.Meta(namespace, "front"), Spec: corev1.ServiceSpec{Selector: map[string]string{key: value}}}}
		}
	}
	policy := func(namespace string, spec networkingv1.NetworkPolicySpec) func(fixture, ct.App) {
		return func(s fixture, _ ct.App) {
			s.NetworkPolicies = []*networkingv1.NetworkPolicy{{ObjectMeta: ct.Meta(namespace, "allow"), Spec: spec}}
		}
	}
	admits := func(namespaces *metav1.LabelSelector) networkingv1.NetworkPolicySpec {
		peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &byHash, NamespaceSelector: namespaces}}
		return networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{From: peers}}}
	}
	for name, tc := range map[string]struct {
		arrange func(fixture, ct.App)
		want    holds.Surge
	}{
		"one replica": {func(fixture, ct.App) {}, possible},
		"two replicas": {func(s fixture, app ct.App) {
			*app.ReplicaSet.Spec.Replicas, s.Pod("solo-1", "1", "n2").OwnerReferences = 2, app.Pods[0].OwnerReferences
		}, pointless},
		"one of two":                           {func(_ fixture, app ct.App) { *app.ReplicaSet.Spec.Replicas = 2 }, downtime("its other pods are not Ready")},
		"scaling in to one":                    {func(s fixture, app ct.App) { s.Pod("solo-1", "1", "n2").OwnerReferences = app.Pods[0].OwnerReferences }, possible},
		"scaling in to none":                   {func(_ fixture, app ct.App) { *app.ReplicaSet.Spec.Replicas = 0 }, pointless},
		"an ephemeral volume":                  {func(s fixture, app ct.App) { s.EphemeralVolume(app.Pods[0], corev1.LabelHostname, "n1") }, possible},
		"a Service":                            {service("default", "app", "solo"), possible},
		"a Service by hash":                    {service("default", hash, "v1"), downtime("Service default/front selects by pod-template-hash")},
		"by another hash":                      {service("default", hash, "v2"), possible},
		"in another namespace":                 {service("other", hash, "v1"), possible},
		"a policy by hash":                     {policy("default", networkingv1.NetworkPolicySpec{PodSelector: byHash}), downtime("NetworkPolicy default/allow selects by pod-template-hash")},
		"a peer by hash":                       {policy("db", admits(&metav1.LabelSelector{})), downtime("NetworkPolicy db/allow selects by pod-template-hash")},
		"a peer in the policy's own namespace": {policy("db", admits(nil)), possible},
		"no right to look":                     {func(s fixture, _ ct.App) { s.Unread = []string{"services"} }, downtime("Ebb cannot see whether services select by pod-template-hash")},
		"not Ready":                            {func(_ fixture, app ct.App) { ct.Unready(app.Pods[0]) }, pointless},
		"a placeholder":                        {func(_ fixture, app ct.App) { app.With(ct.Priority(-1)) }, pointless},
		"a surge of 1%":                        {maxSurge(intstr.FromString("1%")), possible},
		"a surge of 0":                         {maxSurge(intstr.FromInt32(0)), downtime("its Deployment's strategy allows no surge")},
		"Recreate":                             {func(_ fixture, app ct.App) { app.Deployment.Spec.Strategy.Type = "Recreate" }, downtime("its Deployment's strategy allows no surge")},
		"a shared volume":                      {volume(corev1.ReadWriteMany), possible},
		"a one-node volume":                    {volume(corev1.ReadWriteOnce), downtime("volume data cannot be mounted on two nodes")},
		"a one-pod volume":                     {volume(corev1.ReadWriteOncePod), downtime("volume data cannot be mounted on two nodes")},
		"an inline disk": {func(_ fixture, app ct.App) {
			app.Pods[0].Spec.Volumes = []corev1.Volume{{Name: "lun", VolumeSource: corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}}}}
		}, downtime("volume lun cannot be mounted on two nodes")},
		"a device":          {func(s fixture, app ct.App) { s.ClaimDevice(app.Pods[0]) }, downtime("it has a device claim")},
		"room in the quota": {quota("requests.cpu", "3", "4"), possible},
		"no CPU in it":      {quota("requests.cpu", "3500m", "4"), downtime("quota team has no room for a second pod")},
		"no pods in it":     {quota("pods", "3", "3"), downtime("quota team has no room for a second pod")},
		"switched off":      {func(s fixture, _ ct.App) { s.NodeOptimization.ReplacementFirst = false }, downtime("replacementFirst is off")},
		"a bare ReplicaSet": {func(_ fixture, app ct.App) { app.ReplicaSet.OwnerReferences = nil }, downtime("it does not belong to a Deployment")},
		"a budget that a release would escape": {
			func(s fixture, app ct.App) { s.PDB(app, 1).Spec.Selector.MatchLabels["pod-template-hash"] = "v1" },
			downtime("its budget selects by pod-template-hash"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture()
			solo := s.App("solo", "1", "n1")
			tc.arrange(s, solo)
			got := s.checker().Surge(solo.Pods[0])
			assert.Equal(t, tc.want, holds.Surge{Possible: got.Possible, Obstacle: got.Obstacle})
		})
	}
}

func TestAPodWaitsForItsWorkloadToRecover(t *testing.T) {
	s := newFixture()
	sibling := s.web.Pods[1]
	assert.Empty(t, s.checker().Recovering(s.pod))

	ct.Unready(sibling)
	assert.Empty(t, s.checker().Recovering(s.pod), "it has been failing for a day, which is a hold or nothing")

	sibling.CreationTimestamp.Time = ct.Now
	assert.Equal(t, "pod default/web-1 of the same workload is not Ready", s.checker().Recovering(s.pod))

	sibling.DeletionTimestamp = &sibling.CreationTimestamp
	assert.Equal(t, "ReplicaSet default/web-v1 has only 1 of its 2 pods", s.checker().Recovering(s.pod))

	ct.Unready(s.pod)
	assert.Empty(t, s.checker().Recovering(s.pod), "a pod that serves nothing has nothing to wait for")
}

func TestATenthOfADeploymentMayBeSettling(t *testing.T) {
	const unsettled = "pod default/api-1 of the same workload has not been Ready for long enough"
	for name, tc := range map[string]struct {
		replicas, justReady int
		arrange             func(ct.App)
		want                string
	}{
		"two of thirty":       {replicas: 30, justReady: 2},
		"three of thirty":     {replicas: 30, justReady: 3, want: unsettled},
		"one of nineteen":     {replicas: 19, justReady: 1, want: unsettled},
		"its owner waits too": {30, 1, func(api ct.App) { api.ReplicaSet.Spec.MinReadySeconds = 5 }, unsettled},
		"its rollouts take none down": {30, 1, func(api ct.App) {
			api.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0))}
		}, unsettled},
		"one is not Ready": {30, 1, func(api ct.App) {
			ct.Unready(api.Pods[2])
			api.Pods[2].CreationTimestamp.Time = ct.Now
		}, "pod default/api-2 of the same workload is not Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture()
			api := s.App("api", "10m", slices.Repeat([]string{"n1"}, tc.replicas)...)
			for _, pod := range api.Pods[1:][:tc.justReady] {
				pod.Status.Conditions[0].LastTransitionTime.Time = ct.Now
			}
			if tc.arrange != nil {
				tc.arrange(api)
			}
			assert.Equal(t, tc.want, s.checker().Recovering(api.Pods[0]))
		})
	}
}
