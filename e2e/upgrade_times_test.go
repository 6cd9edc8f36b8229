//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Records expire, so a replay brings their times up to date. It never decodes
// and encodes one, which would lose the format that the release wrote.

// wholeSeconds matches an RFC 3339 time up to its fraction, and not the zero time.
var wholeSeconds = regexp.MustCompile(`2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d`)

func shiftTimes(t *testing.T, text string, shift time.Duration) string {
	t.Helper()
	const layout = "2006-01-02T15:04:05"
	return wholeSeconds.ReplaceAllStringFunc(text, func(match string) string {
		at, err := time.Parse(layout, match)
		require.NoError(t, err)
		return at.Add(shift).Format(layout)
	})
}

// shiftUsage moves each Unix time from the hour before the recording, in a gzipped gob.
func shiftUsage(t *testing.T, packed []byte, recorded time.Time, shift time.Duration) []byte {
	t.Helper()
	var pairs []string
	for at := recorded.Add(-time.Hour); !at.After(recorded); at = at.Add(time.Second) {
		pairs = append(pairs, gobOfUnix(t, at), gobOfUnix(t, at.Add(shift)))
	}
	require.Len(t, pairs[1], len(pairs[0]), "times have outgrown their place in the gob, so record again")

	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	plain, err := io.ReadAll(reader)
	require.NoError(t, err)
	var shifted bytes.Buffer
	writer := gzip.NewWriter(&shifted)
	_, err = strings.NewReplacer(pairs...).WriteString(writer, string(plain))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return shifted.Bytes()
}

// gobOfUnix returns the bytes that a Unix time has as a field of a gob.
func gobOfUnix(t *testing.T, at time.Time) string {
	t.Helper()
	const header = 3 // The message's length, its type and a field number.
	var message bytes.Buffer
	require.NoError(t, gob.NewEncoder(&message).Encode(at.Unix()))
	return message.String()[header:]
}
