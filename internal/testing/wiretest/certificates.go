package wiretest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools/wire"
)

// Authority is a throwaway certificate authority.
type Authority struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

// NewAuthority makes an authority that trusts nobody else.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	certificate, key := sign(t, template, nil)
	return &Authority{certificate: certificate, key: key}
}

// Issue writes a certificate for a loopback server or a client, its key and the
// authority's own certificate. It replaces those of an earlier call for dir.
func (a *Authority) Issue(t testing.TB, dir string) wire.TLSFiles {
	t.Helper()
	certificate, key := sign(t, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "test peer"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, a)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return wire.TLSFiles{
		Cert: writePEM(t, filepath.Join(dir, "tls.crt"), "CERTIFICATE", certificate.Raw),
		Key:  writePEM(t, filepath.Join(dir, "tls.key"), "PRIVATE KEY", encodedKey),
		CA:   writePEM(t, filepath.Join(dir, "ca.crt"), "CERTIFICATE", a.certificate.Raw),
	}
}

// sign makes a certificate that is valid now, self-signed if issuer is nil.
func sign(t testing.TB, template *x509.Certificate, issuer *Authority) (*x509.Certificate, ed25519.PrivateKey) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	if issuer == nil {
		issuer = &Authority{certificate: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	encoded, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, public, issuer.key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(encoded)
	require.NoError(t, err)
	return certificate, key
}

func writePEM(t testing.TB, path, kind string, der []byte) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
