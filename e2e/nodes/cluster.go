// Package nodes joins two real nodes to the rig's control plane. Each is a qemu
// guest under software emulation, with containerd, a kubelet and kube-proxy.
//
// A guest reaches the other, and two ports on the host's loopback: the API server
// and metrics-server. Those reach the cluster only through a proxy in the first guest.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// Pool is the nodes' group in the kwok back end, which cannot grow it.
var Pool = rig.Pool{Name: "real", Size: 2}

// The nodes. Only the first has the chart's images, and it must stay, since it has the proxy.
var (
	FirstNode  = Pool.Nodes()[0]
	SecondNode = Pool.Nodes()[1]
)

// Cluster is a rig with real nodes. Each guest is one of its processes, with the console as its log.
type Cluster struct {
	*rig.Rig

	parts Parts
	dir   string
	// gateway is where the first guest's proxy listens, on the host's loopback.
	gateway string
}

// Start starts the control plane and the guests, which keep their files in dir. It does not wait for the nodes.
func Start(ctx context.Context, parts Parts, dir string) (*Cluster, error) {
	if err := errors.Join(buildImages(ctx, parts, dir), os.Symlink(filepath.Join(parts.system, "bin/busybox"), filepath.Join(dir, "busybox"))); err != nil {
		return nil, err
	}
	r, gateway, err := rig.StartForRealNodes(ctx, parts.Binaries, dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Rig: r, parts: parts, dir: dir, gateway: gateway}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Reach checks that the first node can connect to an address in the cluster.
func (c *Cluster) Reach(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodConnect, "http://"+c.gateway, nil)
	if err != nil {
		return err
	}
	request.Host, request.Close = address, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the gateway answers %s", response.Status)
	}
	return nil
}

func (c *Cluster) start(ctx context.Context) error {
	link, linkErr := c.ReserveAddress(ctx)
	metrics, metricsErr := c.ReserveAddress(ctx)
	if err := errors.Join(
		linkErr, metricsErr,
		c.leadToHost(ctx, metav1.NamespaceDefault, "kubernetes", hostAPIServerPort),
		kwok.Install(ctx, c.Client, rig.Namespace, []kwok.Group{{ID: pools.ID(Pool.Name), MinSize: 1, MaxSize: Pool.Size}}),
	); err != nil {
		return err
	}
	if err := c.boot(ctx, machine{
		index: 0, mebibytes: 5120, images: []Image{GuestImage, EbbImage, AutoscalerImage},
		uplink: fmt.Sprintf(",hostfwd=tcp:%s-:%d", c.gateway, gatewayPort), peerLink: "listen=" + link,
	}, metrics); err != nil {
		return err
	}
	// The second guest dials the first only once. qemu opens the link before the forward.
	if err := c.WaitFor(ctx, "qemu to listen", func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.gateway)
		if err != nil {
			return err
		}
		return conn.Close()
	}); err != nil {
		return err
	}
	if err := c.boot(ctx, machine{index: 1, mebibytes: 1536, images: []Image{GuestImage}, peerLink: "connect=" + link}, metrics); err != nil {
		return err
	}
	return c.startMetricsServer(ctx, metrics)
}

// startMetricsServer runs it on the host, which spares emulating it.
func (c *Cluster) startMetricsServer(ctx context.Context, address string) error {
	const name, servicePort = "metrics-server", 443
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	kubeconfig := c.Kubeconfig(rig.UserNode)
	if _, err := c.Launch([]string{"HTTPS_PROXY=http://" + c.gateway}, name, c.parts.metricsServer,
		"--bind-address="+host, "--secure-port="+port, "--cert-dir="+filepath.Join(c.dir, name),
		"--kubeconfig="+kubeconfig, "--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig,
		"--kubelet-preferred-address-types=InternalIP", "--kubelet-insecure-tls", "--metric-resolution=15s",
	); err != nil {
		return err
	}
	if _, err := c.Client.CoreV1().Services(metav1.NamespaceSystem).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "https", Port: servicePort}}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return errors.Join(c.leadToHost(ctx, metav1.NamespaceSystem, name, hostMetricsPort), c.RegisterMetricsAPI(ctx, name, servicePort))
}

// leadToHost makes one of the host's forwarded ports the endpoint of a Service's port "https".
func (c *Cluster) leadToHost(ctx context.Context, namespace, service string, port int32) error {
	_, err := c.Client.DiscoveryV1().EndpointSlices(namespace).Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: service, Labels: map[string]string{discoveryv1.LabelServiceName: service}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{hostIP}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: &port}},
	}, metav1.CreateOptions{})
	return err
}
