package control

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/fake"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestADeletedAccountIsWrittenBack(t *testing.T) {
	known := &state.Savings{At: ct.Now.Add(-48 * time.Hour), Earlier: ebbv1.Saved{NodeHours: 7}, Leaving: map[string]state.LeavingNode{"gone": {}}}
	a := accountant{store: state.Store{Client: fake.NewClientset(), Namespace: "ebb"}, account: known}
	b := &ct.Builder{}

	require.True(t, a.keep(t.Context(), decide.NewView(decide.Input{Cluster: b.Cluster(), Settings: settings.Default(), State: &state.State{}, Now: ct.Now})))

	stored, err := a.store.Savings(t.Context())
	require.NoError(t, err)
	assert.Equal(t, known.Earlier, stored.Earlier)
}
