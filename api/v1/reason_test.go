package v1_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

func TestAReasonIsPlainStringsOnTheWire(t *testing.T) {
	for wire, object := range map[string]ebbv1.Object{
		"Pod shop/web-0":    {Kind: "Pod", Namespace: "shop", Name: "web-0"},
		"Node n1":           {Kind: "Node", Name: "n1"},
		"Pool team/workers": ebbv1.PoolObject("team/workers"),
		"Settings":          {Kind: "Settings"},
	} {
		data, err := json.Marshal(ebbv1.Reason{Code: ebbv1.Paused, Object: object, Fix: ebbv1.Fix{Advice: "Run", Command: "ebb resume"}})
		require.NoError(t, err)
		assert.JSONEq(t, `{"code":"Paused","object":"`+wire+`","message":"","fix":"Run: ebb resume"}`, string(data))

		var read ebbv1.Reason
		require.NoError(t, json.Unmarshal(data, &read))
		assert.Equal(t, ebbv1.Reason{Code: ebbv1.Paused, Object: object, Fix: ebbv1.Fix{Advice: "Run: ebb resume"}}, read)
	}
}
