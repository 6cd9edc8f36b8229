package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

var controlMaps = []string{cluster.SettingsConfigMap, cluster.StateConfigMap, cluster.StatusConfigMap}

// controls are the switches and the sidecar's health. They are read for each
// request, so that a switch shows at once however old the plan is.
type controls struct {
	ebbv1.Status
	inForce *settings.Settings
	// invalid are the overrides that force a dry run.
	invalid []settings.Key
	// lost is nil unless the stored state was damaged or deleted, and nobody has resumed Ebb since.
	lost *ebbv1.Pause
	// closedWindow is empty while Ebb's windows allow drains.
	closedWindow []ebbv1.Reason
	// published is nil if no sidecar has reported.
	published *state.Status
}

// readControls takes the nodes from the last survey, if there is one.
func (c *Console) readControls(ctx context.Context) (*controls, error) {
	earlier := c.config.Dump
	if s := c.survey.peek(); s != nil {
		earlier = s.input.Cluster
	}
	var objects cluster.Objects
	given := c.config.Settings
	if earlier != nil {
		objects.Nodes, objects.ConfigMaps = earlier.Nodes, slices.Clone(earlier.ConfigMaps)
	}
	if !c.isDump() {
		given = nil // The switches act on the sidecar, which does not follow --config.
		fresh, err := c.apiServer.ask(ctx, c.readControlMaps)
		if err != nil {
			return nil, err
		}
		objects.ConfigMaps = slices.DeleteFunc(objects.ConfigMaps, func(m *corev1.ConfigMap) bool { return slices.Contains(controlMaps, m.Name) })
		objects.ConfigMaps = append(objects.ConfigMaps, fresh...)
	}
	read := cluster.New(objects)
	input, err := decide.InputFrom(read, c.config.Namespace, given, time.Now().UTC())
	if err != nil {
		return nil, err
	}
	published, err := state.ReadStatus(read.ConfigMap(c.config.Namespace, cluster.StatusConfigMap))
	if err != nil {
		return nil, err
	}
	view := decide.NewView(input)
	return &controls{
		Status: report.Status(view, published), inForce: input.Settings, published: published, lost: input.State.Lost,
		invalid: input.State.InvalidOverrides(input.Settings), closedWindow: eligibility.ClosedWindow(view),
	}, nil
}

func (c *Console) readControlMaps(ctx context.Context) ([]*corev1.ConfigMap, error) {
	var reads sync.WaitGroup
	found := make([]*corev1.ConfigMap, len(controlMaps))
	errs := make([]error, len(controlMaps))
	for i, name := range controlMaps {
		reads.Go(func() {
			configMap, err := c.config.Client.CoreV1().ConfigMaps(c.config.Namespace).Get(ctx, name, metav1.GetOptions{})
			if err == nil {
				found[i] = configMap
			} else if !apierrors.IsNotFound(err) {
				errs[i] = fmt.Errorf("reading Ebb's ConfigMaps: %w", err)
			}
		})
	}
	reads.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(m *corev1.ConfigMap) bool { return m == nil }), nil
}

func (c *controls) isStopped() bool { return c.Paused != nil || c.Disconnected != nil }

// withoutLoss returns a copy of some messages, less those that repeat the frame's word of a lost state.
func withoutLoss(messages []string, lost *ebbv1.Pause) []string {
	return where(messages, func(m string) bool { return lost == nil || !strings.Contains(m, lost.Cause) })
}

// switchesDigest changes whenever a switch does, whoever flips it.
func (c *controls) switchesDigest() string {
	digest := sha256.New()
	_, _ = fmt.Fprint(digest, c.Paused, c.Disconnected, c.Overrides) // A hash takes all that it is given.
	for _, pool := range c.Pools {
		if pool.Paused != nil {
			_, _ = fmt.Fprint(digest, pool.Name, pool.Paused)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// override returns nil if the file decides the key.
func (c *controls) override(key settings.Key) *ebbv1.Override {
	if i := slices.IndexFunc(c.Overrides, func(o ebbv1.Override) bool { return o.Key == key }); i >= 0 {
		return &c.Overrides[i]
	}
	return nil
}

// lockNote warns of a refusal to come. It is empty when in doubt: the API server decides.
func (v *visit) lockNote() string {
	if v.isDump() {
		return "This is a dump, so nothing can be changed."
	}
	review, err := v.config.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(v.r.Context(), &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "update", Resource: "configmaps", Namespace: v.config.Namespace, Name: cluster.StateConfigMap,
		}},
	}, metav1.CreateOptions{})
	if err != nil || review.Status.Allowed {
		return ""
	}
	return "Your Kubernetes user may look, and not switch. " + v.neededRight()
}

func (c *Console) neededRight() string {
	return fmt.Sprintf("Switching needs the right to update the ConfigMap %s/%s.", c.config.Namespace, cluster.StateConfigMap)
}
