package yandex_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yandex-cloud/go-sdk/v2/credentials"
	"github.com/yandex-cloud/go-sdk/v2/pkg/iamkey"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

func TestAKeyIsExchangedForAToken(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	f := newFixture(t, &standIn{})
	f.config.Credentials, err = credentials.ServiceAccountKey(&iamkey.Key{
		Id: "ajekey", Subject: &iamkey.Key_ServiceAccountId{ServiceAccountId: "ajeaccount"},
		PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	require.NoError(t, err)
	f.restart()
	assert.Equal(t, 4, f.read().TargetSize)
}

func TestATokenFileIsReadAgain(t *testing.T) {
	path := poolstest.CredentialsFile(t, "t1.expired\n")
	backend, err := newFixture(t, &standIn{}).open("--yandex-token-file=" + path)
	require.NoError(t, err)

	_, err = backend.Pools(t.Context())
	require.ErrorContains(t, err, "no valid IAM token")
	assert.NotContains(t, err.Error(), "t1.expired")

	require.NoError(t, os.WriteFile(path, []byte("t1.static\n"), 0o600))
	_, err = backend.Pools(t.Context())
	require.NoError(t, err)
}

func TestARefusalNamesTheRole(t *testing.T) {
	f := newFixture(t, &standIn{})
	f.read()
	for request, role := range map[int]string{1: "k8s.viewer", 2: "compute.viewer", 3: "compute.viewer"} {
		f.faults.Inject(func(r conformance.Request) conformance.Fault {
			if r.Number == request {
				return conformance.Deny
			}
			return conformance.None
		})
		_, err := f.backend.Pools(t.Context())
		require.ErrorIs(t, err, pools.ErrDenied)
		require.ErrorContains(t, err, role)
	}
	f.faults.Inject(conformance.OnWrites(conformance.Deny))
	require.ErrorContains(t, f.backend.SetMinimum(t.Context(), f.id, 0), "k8s.editor")
	require.ErrorContains(t, f.delete(f.nodes[1]), "compute.editor")
}

func TestAThrottledWriteIsRetried(t *testing.T) {
	f := newFixture(t, &standIn{})
	f.faults.Inject(conformance.OnWrite(1, conformance.Throttle))
	require.NoError(t, f.backend.IncreaseSize(t.Context(), f.id, 1))
	assert.Equal(t, 2, f.faults.Tally().Writes)
}

func TestTLSIsTheDefault(t *testing.T) {
	f := newFixture(t, &standIn{})
	f.config.Plaintext = false
	f.restart()
	_, err := f.backend.Pools(t.Context())
	require.ErrorContains(t, err, "handshake")
	assert.Zero(t, f.faults.Tally().Requests)
}
