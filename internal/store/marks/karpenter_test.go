package marks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAClaimKeepsKarpenterOffAndRestoresItsAnnotation(t *testing.T) {
	for _, was := range []string{"", "false", "true"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{nodePoolLabel: "general"}}}
		if was != "" {
			node.Annotations = map[string]string{DoNotDisrupt: was}
		}
		Claim{}.Take(node, time.Time{})
		assert.Equal(t, "true", node.Annotations[DoNotDisrupt])
		assert.Equal(t, was != "true", ClaimKeepsKarpenterOff(node))
		claim, err := ClaimOf(node)
		require.NoError(t, err)
		claim.Undo(node)
		assert.Equal(t, was, node.Annotations[DoNotDisrupt])
	}
}
