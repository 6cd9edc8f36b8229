package record_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

type pool struct {
	Minimum int `json:"minimum,omitempty"`
}

type stored struct {
	Version int             `json:"version"`
	Paused  bool            `json:"paused,omitempty"`
	Pools   map[string]pool `json:"pools,omitempty"`
}

var format = record.Format[stored]{Oldest: 1, Version: 1}

func TestAWriteKeepsWhatANewerEbbAdded(t *testing.T) {
	data := []byte(`{"version":1,"paused":true,"saved":9007199254740993,"pools":{"a":{"minimum":2,"price":3},"b":{"price":4}}}`)
	value, err := format.Decode(data)
	require.NoError(t, err)

	value.Paused, value.Pools = false, map[string]pool{"a": {Minimum: 1}}

	encoded := string(format.Encode(value, data))
	assert.JSONEq(t, `{"pools":{"a":{"minimum":1,"price":3}},"saved":9007199254740993,"version":1}`, encoded)
	assert.Contains(t, encoded, "9007199254740993", "a float would round it")
}

func TestARecordThatCannotBeReadSaysWhy(t *testing.T) {
	for data, want := range map[string]string{
		`{"version":2,"paused":"a new shape"}`: "format version 2 and this Ebb reads up to 1",
		`{}`:                                   "format version 0",
		`{"version":1,"paused":3}`:             "paused",
		`{"version":1,`:                        "unexpected end",
	} {
		_, err := format.Decode([]byte(data))
		assert.ErrorContains(t, err, want)
	}
}

func TestAWriteTakesEffectOnARecordThatWasEditedByHand(t *testing.T) {
	for _, data := range []string{`null`, `{"version":1,"Paused":true}`, `{"version":1,"POOLS":{"a":{}}}`} {
		assert.JSONEq(t, `{"version":1}`, string(record.Format[stored]{Version: 1}.Encode(&stored{Version: 1}, []byte(data))), data)
	}
}
