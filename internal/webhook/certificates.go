package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
)

// SecretName names the only Secret that Ebb reads or writes.
const SecretName = "ebb-webhook" //nolint:gosec // It is only a name.

const (
	formatAnnotation = "ebb.dev/format"
	format           = "1"

	lifetime    = 365 * 24 * time.Hour
	renewBefore = lifetime / 3
	// trustDelay is how long after its validity begins a renewed certificate is
	// first served. It is backdated by an hour, so API servers get another to learn of it.
	trustDelay = 2 * time.Hour
)

// slot is a place for a certificate in the Secret.
type slot string

const (
	current  slot = "tls"
	previous slot = "previous"
)

func (s slot) certKey() string    { return string(s) + ".crt" }
func (s slot) privateKey() string { return string(s) + ".key" }

// Certificates keeps the webhook's self-signed certificate in a Secret, which
// the leader renews and every replica loads. It is safe for concurrent use.
type Certificates struct {
	secrets corev1client.SecretInterface
	host    string
	serving atomic.Pointer[tls.Certificate]
}

// NewCertificates returns the Certificates of an endpoint. It does not contact the API server.
func NewCertificates(secrets corev1client.SecretInterface, endpoint Endpoint) *Certificates {
	return &Certificates{secrets: secrets, host: endpoint.host}
}

// Load serves what the Secret holds. After an error the last certificate stays in use.
func (c *Certificates) Load(ctx context.Context, now time.Time) error {
	secret, err := c.read(ctx)
	if err != nil {
		return err
	}
	return c.serve(secret, now)
}

// Renew is like Load, but first replaces a certificate that is missing, broken,
// for another host or in the last third of its life. It returns all that the
// API server must trust.
func (c *Certificates) Renew(ctx context.Context, now time.Time) (authorities []byte, err error) {
	secret, err := c.read(ctx)
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}}
	} else if err != nil {
		return nil, err
	}
	if held := c.usable(secret, current, now); held == nil || held.Leaf.NotAfter.Sub(now) < renewBefore {
		if err := c.issue(secret, held != nil); err != nil {
			return nil, err
		}
		if missing {
			secret, err = c.secrets.Create(ctx, secret, metav1.CreateOptions{})
		} else {
			secret, err = c.secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		if err != nil {
			return nil, fmt.Errorf("writing Secret %s: %w", SecretName, err)
		}
	}
	return slices.Concat(secret.Data[current.certKey()], secret.Data[previous.certKey()]), c.serve(secret, now)
}

func (c *Certificates) read(ctx context.Context) (*corev1.Secret, error) {
	secret, err := c.secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", SecretName, err)
	}
	switch found := secret.Annotations[formatAnnotation]; {
	case found == format || len(secret.Data) == 0:
		return secret, nil
	case found == "":
		return nil, fmt.Errorf("the Secret %s was not written by Ebb, so it is left alone: delete it, or empty it", SecretName)
	default:
		return nil, fmt.Errorf("the Secret %s has format version %q and this Ebb reads version %s, so it is left alone", SecretName, found, format)
	}
}

func (c *Certificates) issue(secret *corev1.Secret, keepPrevious bool) error {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: c.host, MaxAge: lifetime})
	if err != nil {
		return fmt.Errorf("making a certificate for %s: %w", c.host, err)
	}
	data := map[string][]byte{current.certKey(): chain, current.privateKey(): key}
	if keepPrevious {
		data[previous.certKey()], data[previous.privateKey()] = secret.Data[current.certKey()], secret.Data[current.privateKey()]
	}
	secret.Data = data
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, formatAnnotation, format)
	return nil
}

// serve prefers the previous certificate while the current one is too new for everyone to trust.
func (c *Certificates) serve(secret *corev1.Secret, now time.Time) error {
	chosen := c.usable(secret, current, now)
	if chosen == nil {
		return fmt.Errorf("the Secret %s has no valid certificate for %s", SecretName, c.host)
	}
	if old := c.usable(secret, previous, now); old != nil && now.Sub(chosen.Leaf.NotBefore) < trustDelay {
		chosen = old
	}
	c.serving.Store(chosen)
	return nil
}

// usable returns a slot's certificate, or nil if the API server would refuse it.
func (c *Certificates) usable(secret *corev1.Secret, from slot, now time.Time) *tls.Certificate {
	pair, err := tls.X509KeyPair(secret.Data[from.certKey()], secret.Data[from.privateKey()])
	if err != nil || pair.Leaf.VerifyHostname(c.host) != nil || now.After(pair.Leaf.NotAfter) {
		return nil
	}
	return &pair
}

func (c *Certificates) forHandshake(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := c.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}
