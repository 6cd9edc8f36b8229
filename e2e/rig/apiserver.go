package rig

import (
	"context"
	"errors"
	"net"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// WaitForAPIServer waits until the API server is ready, as after a restart.
func (r *Rig) WaitForAPIServer(ctx context.Context) error {
	return r.WaitFor(ctx, "the API server", func(ctx context.Context) error {
		if err := r.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		// The built-in namespaces may appear a moment after the server is ready.
		_, systemErr := r.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		_, defaultErr := r.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return errors.Join(systemErr, defaultErr)
	})
}

func (r *Rig) startAPIServer(ctx context.Context, flags ...string) error {
	etcd, err := r.startEtcd(ctx)
	if err != nil {
		return err
	}
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return err
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if err := errors.Join(r.writeCredentials("https://"+address), r.write(auditPolicyFile, auditPolicy)); err != nil {
		return err
	}
	if r.APIServer, err = r.launch("kube-apiserver", r.binaries.APIServer, append(r.apiServerFlags(etcd, port), flags...)...); err != nil {
		return err
	}
	if err := r.connect(); err != nil {
		return err
	}
	return r.WaitForAPIServer(ctx)
}

func (r *Rig) startEtcd(ctx context.Context) (url string, err error) {
	clients, clientsErr := r.ReserveAddress(ctx)
	peers, peersErr := r.ReserveAddress(ctx)
	if err := errors.Join(clientsErr, peersErr); err != nil {
		return "", err
	}
	url, peerURL := "http://"+clients, "http://"+peers
	_, err = r.launch("etcd", r.binaries.Etcd,
		"--data-dir="+r.path("etcd"),
		"--listen-client-urls="+url,
		"--advertise-client-urls="+url,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
		"--log-level=error",
	)
	return url, err
}

func (r *Rig) apiServerFlags(etcd, port string) []string {
	return []string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + port,
		// The endpoints of the "kubernetes" Service may not be on loopback.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=" + ServiceRange,
		"--tls-cert-file=" + r.path(servingCertFile),
		"--tls-private-key-file=" + r.path(servingKeyFile),
		"--token-auth-file=" + r.path(tokensFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + r.path(signingKeyFile),
		"--service-account-signing-key-file=" + r.path(signingKeyFile),
		"--allow-privileged",
		"--enable-priority-and-fairness=false",
		// Without this, open watches hold up a graceful stop for a minute.
		"--shutdown-watch-termination-grace-period=1s",
		"--audit-policy-file=" + r.path(auditPolicyFile),
		"--audit-log-path=" + r.path(auditLogFile),
		// In megabytes: large enough that the log never rotates.
		"--audit-log-maxsize=100000",
	}
}

func (r *Rig) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig(UserTest))
	if err != nil {
		return err
	}
	config.QPS = -1 // No client-side limit.
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	r.Config = config
	r.Client, err = kubernetes.NewForConfig(config)
	return err
}
