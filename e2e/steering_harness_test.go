//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// A packed plan sends the pods of the spare node to the fuller of these two, and the scheduler to the emptier.
const (
	fuller  = anchored
	emptier = "general-2"
)

// steeringCluster has an Ebb with a webhook and no Lease, whose calls pass a proxy.
type steeringCluster struct {
	*testCluster
	proxy *rig.Proxy
	// without names the features whose roles Ebb is not given.
	without []string
}

func newSteeringCluster(t *testing.T) steeringCluster {
	t.Helper()
	c := steeringCluster{testCluster: newCluster(t, rig.Pool{Name: "general", Size: 3})}
	require.NoError(t, errors.Join(
		c.RunBarePod(t.Context(), rig.App{Name: "large", MilliCPU: 2000}, fuller),
		c.RunBarePod(t.Context(), rig.App{Name: "small", MilliCPU: 100}, emptier),
	))
	var err error
	c.proxy, err = c.StartProxy(t.Context(), rig.UserEbb)
	require.NoError(t, err)
	return c
}

func (c steeringCluster) startSteering(pieces ...rig.Settings) {
	c.t.Helper()
	address := c.reserveAddress()
	c.ebb = c.startEbbWith(rig.EbbOptions{
		Settings: c.settings(pieces...),
		Without:  c.without,
		Flags:    append(rig.WebhookFlags(address, address), c.proxy.Flag(), "--leader-elect=false"),
	})
}

// forgeReview asks the webhook about a pod as the API server would, and returns its patch.
func (c *testCluster) forgeReview(ctx context.Context, pod *corev1.Pod) string {
	c.t.Helper()
	registered, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	require.NoError(c.t, err)
	require.Len(c.t, registered.Items, 1)
	endpoint := registered.Items[0].Webhooks[0].ClientConfig
	client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: endpoint.CABundle}})
	require.NoError(c.t, err)
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		Namespace: pod.Namespace, Object: runtime.RawExtension{Object: pod},
	}})
	require.NoError(c.t, err)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, *endpoint.URL, bytes.NewReader(body))
	require.NoError(c.t, err)
	response, err := client.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	var answer admissionv1.AdmissionReview
	require.NoError(c.t, json.NewDecoder(response.Body).Decode(&answer))
	return string(answer.Response.Patch)
}

// refuseIfGated has a policy refuse the pod of that name, if it has a gate once the webhooks have been called.
func (c *testCluster) refuseIfGated(name string) {
	c.t.Helper()
	registration, meta := c.Client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: name}
	creation := registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{registrationv1.Create},
		Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}
	_, policyErr := registration.ValidatingAdmissionPolicies().Create(c.t.Context(), &registrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &registrationv1.MatchResources{
				ResourceRules: []registrationv1.NamedRuleWithOperations{{ResourceNames: []string{name}, RuleWithOperations: creation}},
			},
			Validations: []registrationv1.Validation{{Expression: "!has(object.spec.schedulingGates)", Message: "this pod has a gate"}},
		},
	}, metav1.CreateOptions{})
	_, bindingErr := registration.ValidatingAdmissionPolicyBindings().Create(c.t.Context(), &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec:       registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny}},
	}, metav1.CreateOptions{})
	require.NoError(c.t, errors.Join(policyErr, bindingErr))
	c.waitFor("the policy to hold", func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(ctx, &corev1.Pod{
			ObjectMeta: meta,
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}, SchedulingGates: []corev1.PodSchedulingGate{{Name: rig.SteeringGate}}},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errors.New("a gated pod is admitted")
		}
		return nil
	})
}

func hasGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: rig.SteeringGate})
}

func (c *testCluster) gatedPods() []string {
	c.t.Helper()
	pods, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	var names []string
	for i := range pods.Items {
		if hasGate(&pods.Items[i]) {
			names = append(names, pods.Items[i].Name)
		}
	}
	return names
}

func (c *testCluster) waitForGatedPods(count int) {
	c.t.Helper()
	c.waitFor(fmt.Sprint(count, " gated pods"), func(context.Context) error {
		if gated := c.gatedPods(); len(gated) != count {
			return fmt.Errorf("they are %v", gated)
		}
		return nil
	})
}

// leaveGatedPod stands for a pod that an Ebb gated just before it died.
func (c *testCluster) leaveGatedPod(name string, otherGates ...corev1.PodSchedulingGate) {
	c.t.Helper()
	_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(c.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			Containers:      []corev1.Container{{Name: "main", Image: "none"}},
			SchedulingGates: append(otherGates, corev1.PodSchedulingGate{Name: rig.SteeringGate}),
		},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
}

func (c *testCluster) ticket() *state.Ticket {
	c.t.Helper()
	configMap, err := c.Client.CoreV1().ConfigMaps(rig.Namespace).Get(c.t.Context(), cluster.StateConfigMap, metav1.GetOptions{})
	require.NoError(c.t, err)
	stored, err := state.Read(configMap)
	require.NoError(c.t, err)
	if len(stored.Steering.Tickets) == 0 {
		return nil
	}
	return &stored.Steering.Tickets[0]
}

// waitUntilSteeringIsOver waits until the spare node is empty, and nothing is left of the steering of the apps' pods.
func (c *testCluster) waitUntilSteeringIsOver(apps ...rig.App) {
	c.t.Helper()
	c.waitForEvents("Every replacement is Ready", 1)
	c.waitFor("the ticket to end", func(context.Context) error {
		if ticket := c.ticket(); ticket != nil {
			return fmt.Errorf("it is %+v", ticket)
		}
		return nil
	})
	for _, app := range apps {
		for _, pod := range c.podsOf(app) {
			require.Empty(c.t, pod.Spec.SchedulingGates)
			require.Empty(c.t, pod.Status.NominatedNodeName)
		}
	}
	require.Empty(c.t, c.history.Subjects(rig.PodUnschedulable))
	require.Empty(c.t, c.history.Subjects(rig.NodeGivenBack))
}
