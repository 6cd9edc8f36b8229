package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
)

const serviceHost = "ebb.system.svc"

func replicaWith(t *testing.T, secrets corev1client.SecretInterface) *Certificates {
	endpoint, err := ServiceEndpoint("system", "ebb")
	require.NoError(t, err)
	return NewCertificates(secrets, endpoint)
}

func secretsWith(t *testing.T, version string, data map[string][]byte) corev1client.SecretInterface {
	secrets := fake.NewSimpleClientset().CoreV1().Secrets("system")
	_, err := secrets.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: SecretName, Annotations: map[string]string{formatAnnotation: version}}, Data: data,
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return secrets
}

func issued(t *testing.T, host string, life time.Duration) map[string][]byte {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: life})
	require.NoError(t, err)
	return map[string][]byte{"tls.crt": chain, "tls.key": key}
}

// handshake connects to a replica as an API server that trusts the authorities would.
func handshake(t *testing.T, replica *Certificates, authorities []byte) error {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	server, err := Listen(ctx, "127.0.0.1:0", replica, testHandler)
	require.NoError(t, err)
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx) }()
	defer func() {
		stop()
		assert.NoError(t, <-stopped)
	}()
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(authorities))
	conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: serviceHost}}).DialContext(ctx, "tcp", server.Address())
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestReplicasShareOneCertificate(t *testing.T) {
	t.Parallel()
	secrets := fake.NewSimpleClientset().CoreV1().Secrets("system")
	leader, standby := replicaWith(t, secrets), replicaWith(t, secrets)
	authorities, err := leader.Renew(t.Context(), time.Now())
	require.NoError(t, err)
	require.NoError(t, handshake(t, leader, authorities))
	require.Error(t, handshake(t, standby, authorities))

	require.NoError(t, standby.Load(t.Context(), time.Now()))
	require.NoError(t, handshake(t, standby, authorities))

	again, err := standby.Renew(t.Context(), time.Now())
	require.NoError(t, err)
	assert.Equal(t, authorities, again, "a new leader keeps a good certificate")
}

func TestARenewalLeavesNoGap(t *testing.T) {
	t.Parallel()
	aging := issued(t, serviceHost, renewBefore-time.Hour)
	replica := replicaWith(t, secretsWith(t, format, aging))

	authorities, err := replica.Renew(t.Context(), time.Now())
	require.NoError(t, err)
	require.NoError(t, handshake(t, replica, aging["tls.crt"]), "an API server may not have seen the new authority yet")
	require.NoError(t, handshake(t, replica, authorities))

	require.NoError(t, replica.Load(t.Context(), time.Now().Add(trustDelay)))
	require.Error(t, handshake(t, replica, aging["tls.crt"]), "by now it serves the new certificate")
	require.NoError(t, handshake(t, replica, authorities))
}

func TestAnUnusableCertificateIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	for name, data := range map[string]map[string][]byte{
		"empty":        nil,
		"broken":       {"tls.crt": []byte("x")},
		"expired":      issued(t, serviceHost, time.Minute),
		"another host": issued(t, "other.system.svc", lifetime),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			replica := replicaWith(t, secretsWith(t, format, data))
			require.ErrorContains(t, replica.Load(t.Context(), time.Now()), "no valid certificate for "+serviceHost)
			authorities, err := replica.Renew(t.Context(), time.Now())
			require.NoError(t, err)
			require.NoError(t, handshake(t, replica, authorities))
		})
	}
}

func TestAnothersSecretIsLeftAlone(t *testing.T) {
	for version, cause := range map[string]string{"": "was not written by Ebb", "2": `format version "2"`} {
		data := map[string][]byte{"tls.crt": []byte("theirs")}
		secrets := secretsWith(t, version, data)

		_, err := replicaWith(t, secrets).Renew(t.Context(), time.Now())

		require.ErrorContains(t, err, cause)
		stored, err := secrets.Get(t.Context(), SecretName, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, data, stored.Data)
	}
}
