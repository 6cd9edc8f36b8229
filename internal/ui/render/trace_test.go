package render

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/calls"
)

func TestCallsShowTheirFoldingAndKeepACloudsWordsPlain(t *testing.T) {
	now := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	recent := []calls.Call{
		{Time: now, First: now.Add(-90 * time.Second), Count: 450, Slowest: metav1.Duration{Duration: 1234567}, Kind: calls.Polling, Method: "Refresh", Code: "OK"},
		{
			Time: now, First: now, Count: 1, Slowest: metav1.Duration{Duration: 4 * time.Second}, Kind: calls.Failed,
			Method: "NodeGroupIncreaseSize", Code: "Internal", Pool: "gpu", Delta: 2, Error: "no\x1b[2J\nquota",
		},
	}
	var table, lines strings.Builder

	require.NoError(t, Printer{Out: &table, Format: Table}.Calls(recent))
	for _, call := range recent {
		require.NoError(t, Printer{Out: &lines, Format: Table}.Call(call))
	}

	assert.Equal(t, `LAST                   CALL                    CODE       COUNT   OVER    SLOWEST   POOL   DETAIL
2026-01-01T12:00:00Z   Refresh                 OK         450     1m30s   1.23ms    -
2026-01-01T12:00:00Z   NodeGroupIncreaseSize   Internal   1       -       4s        gpu    target +2: no\x1b[2J\nquota
`, table.String())
	assert.Equal(t, `2026-01-01T12:00:00Z   Refresh                       OK 450 times over 1m30s, slowest 1.23ms
2026-01-01T12:00:00Z   NodeGroupIncreaseSize         Internal in 4s   pool/gpu   target +2: no\x1b[2J\nquota
`, lines.String())
}
