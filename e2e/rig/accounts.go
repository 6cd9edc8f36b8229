package rig

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

// EbbUserName is what the API server calls the chart's service account in [Namespace].
const EbbUserName = serviceaccount.ServiceAccountUsernamePrefix + Namespace + ":ebb"

// tokenLifetime outlasts any chaos run.
const tokenLifetime = 30 * 24 * time.Hour

// account names a service account.
type account struct{ namespace, name string }

func (a account) userName() string { return serviceaccount.MakeUsername(a.namespace, a.name) }

// openAccount lets [UserEbb] and [UserSecondEbb] sign in before any Ebb has been started, with no rights yet.
func (r *Rig) openAccount(ctx context.Context) error {
	release, err := SidecarRelease.In(Namespace)
	if err != nil {
		return err
	}
	ebb, err := programIn(release, ebbContainer)
	if err != nil {
		return err
	}
	if err := r.Create(ctx, manifest.Manifest{manifest.Find[*corev1.ServiceAccount](release, ebb.account.name)}); err != nil {
		return err
	}
	return errors.Join(r.signIn(ctx, UserEbb, ebb.account), r.signIn(ctx, UserSecondEbb, ebb.account))
}

// signIn puts a new token of the account in a user's kubeconfig.
func (r *Rig) signIn(ctx context.Context, as User, to account) error {
	token, err := r.Client.CoreV1().ServiceAccounts(to.namespace).CreateToken(ctx, to.name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("getting a token for %s: %w", as, err)
	}
	review, err := r.Client.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token.Status.Token},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("checking the token for %s: %w", as, err)
	}
	id := credentialOf(review.Status.User)
	if id == "" {
		return fmt.Errorf("the token for %s has no ID: %+v", as, review.Status)
	}
	r.mu.Lock()
	r.holders[id] = as
	r.mu.Unlock()
	return clientcmd.WriteToFile(kubeconfig(r.Config.Host, r.Config.CAData, token.Status.Token), r.Kubeconfig(as))
}

// userOf tells those who share an account apart by their tokens.
func (r *Rig) userOf(info authenticationv1.UserInfo) User {
	r.mu.Lock()
	defer r.mu.Unlock()
	if holder, known := r.holders[credentialOf(info)]; known {
		return holder
	}
	return User(info.Username)
}

func credentialOf(info authenticationv1.UserInfo) string {
	if ids := info.Extra[user.CredentialIDKey]; len(ids) > 0 {
		return ids[0]
	}
	return ""
}
