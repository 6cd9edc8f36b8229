package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

var (
	errNoCluster = errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG")
	// client-go, and so kubectl, stops looking for a service account once one of these flags is set.
	errNoClusterInPod = fmt.Errorf("%w. A pod's service account is used only if its token is mounted, "+
		"and not with --as, --request-timeout, --proxy-url or --disable-compression", errNoCluster)
)

// clusterAccess holds the flags that say which cluster is meant, and where Ebb lives in it.
type clusterAccess struct {
	kubectl   *genericclioptions.ConfigFlags
	namespace string
}

func newClusterAccess() *clusterAccess {
	kubectl := genericclioptions.NewConfigFlags(false)
	// Ebb's namespace does not follow the context's, and Ebb caches nothing on disk.
	kubectl.Namespace, kubectl.CacheDir = nil, nil
	return &clusterAccess{kubectl: kubectl}
}

func (a *clusterAccess) addFlags(flags *pflag.FlagSet) {
	a.kubectl.AddFlags(flags)
	flags.Lookup("kubeconfig").Usage = "Path to the kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)"
	flags.StringVarP(&a.namespace, "namespace", "n", cluster.DefaultNamespace, "The namespace of Ebb's ConfigMaps and Lease")
}

// client returns a new client, with a rate limit of its own. The purpose shows in audit logs.
func (a *clusterAccess) client(purpose string) (kubernetes.Interface, error) {
	config, err := a.restConfig(purpose)
	if err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return kubernetes.NewForConfig(config)
}

func (a *clusterAccess) restConfig(purpose string) (*rest.Config, error) {
	config, err := a.kubectl.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// With nothing to go by, kubectl tries localhost:8080, where any program may listen.
	if config.Host == clientcmd.ClusterDefaults.Server && a.chosenServer() == "" {
		if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
			return nil, errNoClusterInPod
		}
		return nil, errNoCluster
	}
	config.UserAgent = "ebb/" + purpose
	config.QPS, config.Burst = 100, 200
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

// kubeconfig returns the merged files, with --context applied.
func (a *clusterAccess) kubeconfig() clientcmdapi.Config {
	merged, _ := a.kubectl.ToRawKubeConfigLoader().RawConfig() // restConfig reports a file that cannot be read.
	merged.CurrentContext = cmp.Or(*a.kubectl.Context, merged.CurrentContext)
	return merged
}

// chosenServer returns the address that the flags or the kubeconfig give, if any.
func (a *clusterAccess) chosenServer() string {
	kubeconfig, name := a.kubeconfig(), *a.kubectl.ClusterName
	if context := kubeconfig.Contexts[kubeconfig.CurrentContext]; context != nil {
		name = cmp.Or(name, context.Cluster)
	}
	if chosen := kubeconfig.Clusters[name]; chosen != nil {
		return cmp.Or(*a.kubectl.APIServer, chosen.Server)
	}
	return *a.kubectl.APIServer
}

// clusterName tells a person which cluster is meant.
func (a *clusterAccess) clusterName() string {
	// The rest of an address may hold a password.
	if server, _, err := rest.DefaultServerUrlFor(&rest.Config{Host: *a.kubectl.APIServer}); err == nil && *a.kubectl.APIServer != "" {
		return server.Host
	}
	return cmp.Or(*a.kubectl.ClusterName, a.kubeconfig().CurrentContext, "this pod's cluster")
}
