package text

import (
	"regexp"
	"strings"
)

// commandLike matches what a reader would take for the command that closes a fix.
var commandLike = regexp.MustCompile(`: (kubectl|ebb)\b`)

// Inert is for a fix's advice that holds words from a cluster or a cloud.
// No part of the result passes for a command, at the end or in backticks.
func Inert(advice string) string {
	return commandLike.ReplaceAllString(strings.ReplaceAll(advice, "`", "'"), "; $1")
}

// Operand keeps a command from reading a name as a flag. The API server checks
// neither the kind nor the name in an owner reference, so "--server=https:" is a kind.
func Operand(name string) string {
	if strings.HasPrefix(name, "-") {
		return "_" + name
	}
	return name
}
