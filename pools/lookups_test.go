package pools_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
)

func withTemplate(backend *poolstest.Backend, name string) *poolstest.Backend {
	backend.SetTemplate(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	return backend
}

func templateName(t *testing.T, cache *pools.Cache) string {
	t.Helper()
	node, err := cache.Template(t.Context(), "general")
	require.NoError(t, err)
	return node.Name
}

func TestATemplateIsFetchedOncePerRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := withTemplate(poolstest.TwoPools(), "first")
		cache := poolstest.ReadCache(t, backend)
		assert.Equal(t, "first", templateName(t, cache))
		withTemplate(backend, "second")
		assert.Equal(t, "first", templateName(t, cache))
		assert.Equal(t, 1, backend.Calls(poolstest.Template))

		require.NoError(t, cache.Refresh(t.Context()))
		release := backend.Hang(poolstest.Template)
		assert.Equal(t, "first", templateName(t, cache), "the old answer serves while the new one is fetched")
		release()
		synctest.Wait()
		assert.Equal(t, "second", templateName(t, cache))
		assert.Equal(t, 2, backend.Calls(poolstest.Template))
	})
}

func TestATemplateSurvivesAFailedRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := withTemplate(poolstest.TwoPools(), "first")
		cache := poolstest.ReadCache(t, backend)
		templateName(t, cache)

		backend.On(poolstest.Template, fail(errCloud))
		require.NoError(t, cache.Refresh(t.Context()))
		templateName(t, cache)
		synctest.Wait()
		assert.Equal(t, 2, backend.Calls(poolstest.Template))
		assert.Equal(t, "first", templateName(t, cache))
	})
}

func TestAHungLookupCostsItsCallersTwoSecondsInAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := withTemplate(poolstest.TwoPools(), "late")
		cache := poolstest.ReadCache(t, backend)
		release := backend.Hang(poolstest.Template)

		start := time.Now()
		for range 100 {
			_, err := cache.Template(t.Context(), "general")
			require.ErrorIs(t, err, pools.ErrNotReady)
		}
		assert.Equal(t, 2*time.Second, time.Since(start))

		release()
		synctest.Wait()
		assert.Equal(t, "late", templateName(t, cache))
	})
}

func TestAMissingTemplateIsUnsupported(t *testing.T) {
	_, err := poolstest.ReadCache(t, poolstest.TwoPools()).Template(t.Context(), "general")
	require.ErrorIs(t, err, pools.ErrUnsupported)
}

// locator knows that the node "new" is in the pool "general".
type locator struct {
	*poolstest.Backend
	asked atomic.Int32
}

func (l *locator) Locate(_ context.Context, node pools.Node) (pools.ID, error) {
	l.asked.Add(1)
	time.Sleep(30 * time.Second)
	if node.Name == "new" {
		return "general", nil
	}
	return "", nil
}

func TestAnUnlistedNodeIsLocatedInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &locator{Backend: poolstest.TwoPools()}
		cache := poolstest.ReadCache(t, backend)

		start := time.Now()
		assert.Empty(t, ownerOf(t, cache, poolstest.Node("new")))
		assert.Empty(t, ownerOf(t, cache, poolstest.Node("control-plane")))
		assert.Equal(t, pools.ID("batch"), ownerOf(t, cache, poolstest.Node("x")))
		assert.Zero(t, time.Since(start))

		advance(30 * time.Second)
		assert.Equal(t, pools.ID("general"), ownerOf(t, cache, poolstest.Node("new")))
		assert.Empty(t, ownerOf(t, cache, poolstest.Node("control-plane")))
		for range 2 {
			require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("new")))
		}
		assert.Equal(t, []string{"DeleteNodes general new"}, backend.Writes())
		assert.Equal(t, int32(2), backend.asked.Load(), "each unlisted node is asked about once")
	})
}
