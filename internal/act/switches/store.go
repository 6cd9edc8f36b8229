package switches

import (
	"context"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Store holds the switches of the Ebb in one namespace.
type Store struct {
	Client    kubernetes.Interface
	Namespace string
}

// TargetError says that a change names something that is not there.
type TargetError string

func (e TargetError) Error() string { return string(e) }

// Flip stores a change and logs it. With no error the change is stored, whatever the warnings say.
func (s Store) Flip(ctx context.Context, change Change) (warnings []string, err error) {
	// A switch must work when the status does not.
	if status, warning, err := s.Status(ctx); warning != "" {
		warnings = append(warnings, warning)
	} else if err == nil {
		if err := checkPool(status, change.Entry.Pool); err != nil {
			return nil, err
		}
	}
	if change.by != nil {
		change = change.by(s.user(ctx))
	}
	var (
		refusal error
		lost    *ebbv1.Pause
	)
	_, err = state.Store{Client: s.Client, Namespace: s.Namespace}.Update(ctx, func(stored *state.State) {
		if refusal = change.refusal(stored); refusal == nil {
			change.edit(stored)
		}
		lost = stored.Lost
	})
	switch {
	case err != nil:
		return warnings, err
	case refusal != nil:
		return warnings, refusal
	}
	if lost != nil {
		warnings = append(warnings, lost.Cause)
	}
	if err := journal.Append(ctx, s.Client, s.Namespace, change.Entry); err != nil {
		warnings = append(warnings, "the switch is set, but the event log does not show it: "+err.Error())
	}
	return warnings, nil
}

// user returns who the API server takes the client for, or "". A pause must not fail for want of that.
func (s Store) user(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	review, err := s.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

// refusal says why a change cannot be made to the latest state.
func (c Change) refusal(stored *state.State) error {
	switch {
	case c.lifts && stored.IsJustRecovered():
		// Nobody can have checked what is left of it.
		return TargetError(stored.Lost.Cause + " again")
	case c.check != nil:
		return c.check(stored)
	}
	return nil
}

// checkPool catches a switch that would reach nothing: the operator would
// believe that Ebb had stopped. The pool is empty for Ebb as a whole.
func checkPool(status *state.Status, pool string) error {
	if status == nil || len(status.Pools) == 0 || pool == "" {
		return nil
	}
	names := make([]string, len(status.Pools))
	for i, known := range status.Pools {
		names[i] = known.Name
	}
	if !slices.Contains(names, pool) {
		return TargetError(fmt.Sprintf("there is no pool %q; Ebb knows %s", pool, text.Some(names, 10)))
	}
	return nil
}

// Status returns nil and a warning if no Ebb has left one in the namespace.
func (s Store) Status(ctx context.Context) (status *state.Status, warning string, err error) {
	configMap, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(ctx, cluster.StatusConfigMap, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Sprintf("no Ebb has run in namespace %s. If yours is in another, pass --namespace.", s.Namespace), nil
	case err != nil:
		return nil, "", fmt.Errorf("reading Ebb's status: %w", err)
	}
	status, err = state.ReadStatus(configMap)
	return status, "", err
}
