package rig

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The addresses of Services. They mean something only on a real node.
const (
	ServiceRange = "10.96.0.0/16"
	APIServiceIP = "10.96.0.1"
)

// StartForRealNodes starts a control plane with no kwok and no account for Ebb.
//
// The API server opens no connection of its own to a Service, a pod or a kubelet.
// It asks an HTTP CONNECT proxy, which the caller must serve at the gateway address.
func StartForRealNodes(ctx context.Context, binaries Binaries, dir string) (_ *Rig, gateway string, _ error) {
	r, err := start(binaries, dir, func(r *Rig) (err error) {
		if gateway, err = r.ReserveAddress(ctx); err != nil {
			return err
		}
		egress, egressErr := r.routeEgress(ctx, gateway)
		aggregation, aggregationErr := r.writeAggregatorCertificate()
		if err := errors.Join(egressErr, aggregationErr); err != nil {
			return err
		}
		if err := r.startAPIServer(ctx, append(aggregation, egress, "--kubelet-preferred-address-types=InternalIP")...); err != nil {
			return err
		}
		return r.StartControllers(ctx)
	})
	return r, gateway, err
}

// routeEgress goes through a Unix socket, since over TCP the API server would want mutual TLS.
func (r *Rig) routeEgress(ctx context.Context, gateway string) (flag string, _ error) {
	const configFile = "egress.yaml"
	socket := r.path("egress")
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return "", err
	}
	relay(ctx, listener, gateway)
	return "--egress-selector-config-file=" + r.path(configFile), r.write(configFile, fmt.Appendf(nil, `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`, socket))
}

// writeAggregatorCertificate lets a real aggregated API believe the API server about who is calling.
func (r *Rig) writeAggregatorCertificate() (flags []string, _ error) {
	const certFile, keyFile = "aggregator.crt", "aggregator.key"
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "aggregator"}, key)
	if err != nil {
		return nil, err
	}
	certPEM, certErr := cert.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return []string{
		"--proxy-client-cert-file=" + r.path(certFile),
		"--proxy-client-key-file=" + r.path(keyFile),
		"--requestheader-client-ca-file=" + r.path(certFile),
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}, errors.Join(certErr, keyErr, r.write(certFile, certPEM), r.write(keyFile, keyPEM))
}

// EbbInPods returns the Ebb that a real kubelet runs in [Namespace]. It has no process and no addresses here.
func (r *Rig) EbbInPods() *Ebb { return &Ebb{rig: r} }
