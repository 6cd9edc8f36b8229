package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func TestDemandKeepsWhatANewerEbbWrote(t *testing.T) {
	history := DemandHistory{Version: 1, Cluster: Demand{Recent: []Sample{{Peak: Requests{MilliCPU: 5}}}}}
	saveOver := func(stored string) (*corev1.ConfigMap, error) {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ebb", Name: cluster.StateConfigMap}, Data: map[string]string{demandKey: stored}}
		assert.Empty(t, ReadDemand(configMap).Cluster)
		return Store{Client: fake.NewClientset(configMap), Namespace: "ebb"}.SaveDemand(t.Context(), history)
	}
	written, err := saveOver(`{"version": 1, "weekly": true}`)
	require.NoError(t, err)
	assert.Equal(t, history, ReadDemand(written))
	assert.Contains(t, written.Data[demandKey], "weekly")

	_, err = saveOver(`{"version": 2, "cluster": {"recent": [{}]}}`)
	require.ErrorContains(t, err, "left alone")
}
