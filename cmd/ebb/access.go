package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// clusterAccess holds the flags that say which cluster is meant, and where Ebb lives in it.
type clusterAccess struct {
	kubeconfig, context, namespace string
}

func (a *clusterAccess) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	flags.StringVar(&a.context, "context", "", "kubeconfig context to use")
	flags.StringVarP(&a.namespace, "namespace", "n", cluster.DefaultNamespace, "namespace of Ebb's ConfigMaps and Lease")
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
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: a.context}).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG")
	case err != nil:
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "ebb/" + purpose
	config.QPS, config.Burst = 100, 200
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}
