package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheConsoleDoesNotStartOnBadInput(t *testing.T) {
	good := dumpWithOverlay(t, `{}`)
	for want, c := range map[string]struct {
		stdin string
		flags []string
	}{
		`--listen: "0.0.0.0:0" is not a loopback address`: {good, []string{"--listen=0.0.0.0:0"}},
		"have no use without --prometheus":                {good, []string{"--prometheus-ca-file=ca.pem"}},
		`unknown key "dryrun"`:                            {good, []string{"--config=" + write(t, "settings.yaml", "dryrun: true")}},
		"use the newer Ebb":                               {dumpWithOverlay(t, `{}, "version": 2`), nil},
	} {
		r := ebb(t, c.stdin, append([]string{"ui", "-f", "-"}, c.flags...)...)
		assert.Equal(t, 1, r.exitCode, want)
		assert.Contains(t, r.stderr, want)
		assert.Empty(t, r.stdout)
	}
}
