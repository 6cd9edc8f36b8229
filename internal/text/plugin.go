package text

import (
	"regexp"
	"strings"
)

// Plugin has Ebb's messages say "kubectl ebb" in the commands that they quote. A nil Plugin changes nothing.
//
// It works on finished text, because some of that was stored by a sidecar, which cannot know how its readers run Ebb.
type Plugin struct {
	invocation *regexp.Regexp
}

// NewPlugin returns the Plugin of a program with these subcommands.
func NewPlugin(subcommands []string) *Plugin {
	// A command stands alone, after a colon or in backticks. Elsewhere, as in "-n ebb version", the word is a name.
	return &Plugin{regexp.MustCompile("(^|: |`)ebb (" + strings.Join(subcommands, "|") + `)\b`)}
}

// Reword returns a message, a command or a JSON document with commands that can be pasted.
func (p *Plugin) Reword(s string) string {
	if p == nil || !strings.Contains(s, "ebb ") {
		return s
	}
	return p.invocation.ReplaceAllString(s, "${1}kubectl ebb ${2}")
}
