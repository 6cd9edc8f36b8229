package kwok_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestAPanicInOneIncreaseSparesTheNext(t *testing.T) {
	backend, client := newCluster(t)
	buggy := true
	client.(*fake.Clientset).PrependReactor("create", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
		if buggy {
			panic("a bug")
		}
		return false, nil, nil
	})
	require.EqualError(t, backend.IncreaseSize(t.Context(), "empty", 2), "panic: a bug")

	buggy = false
	require.NoError(t, backend.IncreaseSize(t.Context(), "empty", 2))
}
