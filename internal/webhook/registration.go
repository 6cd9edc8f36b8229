package webhook

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	webhookName = "pods.ebb.dev"
	// enforcerDisabled keeps AKS from excluding kube-system, where the probe usually goes.
	enforcerDisabled = "admissions.enforcer/disabled"
	// timeoutSeconds is all that a hung Ebb can add to a call of the webhook.
	timeoutSeconds = 2
	// notEbb spares the pods that holds.IsEbb knows by a container, so that Ebb never waits for itself.
	notEbb = `!object.spec.containers.exists(c, c.name == "ebb") && ` +
		`!(has(object.spec.initContainers) && object.spec.initContainers.exists(c, c.name == "ebb"))`
)

// Registration is the MutatingWebhookConfiguration of the Ebb in one namespace.
type Registration struct {
	Client    kubernetes.Interface
	Namespace string
}

// Name returns the configuration's name.
func (r Registration) Name() string { return "ebb-" + r.Namespace }

// Ensure creates the configuration or mends it, and returns the namespaces that
// it covers. That selector is left to others.
func (r Registration) Ensure(ctx context.Context, endpoint Endpoint, authorities []byte) (*metav1.LabelSelector, error) {
	configurations := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	wanted := []registrationv1.MutatingWebhook{webhookAt(endpoint, authorities)}
	stored, err := configurations.Get(ctx, r.Name(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		stored = &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: r.Name()}, Webhooks: wanted}
		metav1.SetMetaDataAnnotation(&stored.ObjectMeta, enforcerDisabled, "true")
		_, err = configurations.Create(ctx, stored, metav1.CreateOptions{})
	case err == nil:
		if len(stored.Webhooks) > 0 && stored.Webhooks[0].Name == webhookName {
			wanted[0].NamespaceSelector = stored.Webhooks[0].NamespaceSelector
		}
		if !equality.Semantic.DeepEqual(stored.Webhooks, wanted) || !metav1.HasAnnotation(stored.ObjectMeta, enforcerDisabled) {
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, enforcerDisabled, "true")
			stored.Webhooks = wanted
			_, err = configurations.Update(ctx, stored, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("registering MutatingWebhookConfiguration %s: %w", r.Name(), err)
	}
	return wanted[0].NamespaceSelector, nil
}

// Remove deletes the configuration, if there is one.
func (r Registration) Remove(ctx context.Context) error {
	err := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, r.Name(), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing MutatingWebhookConfiguration %s: %w", r.Name(), err)
	}
	return nil
}

// webhookAt spells out every default, so that it equals what the API server stores.
func webhookAt(endpoint Endpoint, authorities []byte) registrationv1.MutatingWebhook {
	client := endpoint.client
	client.CABundle = authorities
	return registrationv1.MutatingWebhook{
		Name:         webhookName,
		ClientConfig: client,
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule: registrationv1.Rule{
				APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}, Scope: new(registrationv1.NamespacedScope),
			},
		}},
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app.kubernetes.io/name", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"ebb"}},
		}},
		MatchConditions: []registrationv1.MatchCondition{{Name: "not-ebb", Expression: notEbb}},
		MatchPolicy:     new(registrationv1.Equivalent),
		FailurePolicy:   new(registrationv1.Ignore),
		TimeoutSeconds:  new(int32(timeoutSeconds)),
		SideEffects:     new(registrationv1.SideEffectClassNoneOnDryRun),
		// A later webhook may inject a sidecar.
		ReinvocationPolicy:      new(registrationv1.IfNeededReinvocationPolicy),
		AdmissionReviewVersions: []string{"v1"},
	}
}
