package dump

import (
	"bytes"
	"fmt"
	"regexp"
)

const noBreakSpace = "\u00a0"

// layoutSpace finds a no-break space where only layout can be: in the
// indentation, after the line's first key, or at its end.
var layoutSpace = regexp.MustCompile(`^[-\s{\[]*(?:"?[\w./-]+"?: *)?\x{a0}|\x{a0}\s*$`)

var errOpenFence = fmt.Errorf("%w: a Markdown fence is not closed", errCutOff)

// paste undoes what a chat, a ticket or a web page did to a dump.
type paste struct {
	fences int
	// spacesSwapped says that no-break spaces stand for plain ones. Until that
	// shows they are left alone, since a plain one could end a YAML value.
	spacesSwapped bool
}

func (p *paste) inFence() bool { return p.fences%2 == 1 }

func (p *paste) clean(line []byte, startsLine bool) []byte {
	if startsLine && isFence(line) {
		p.fences++
		return documentStart
	}
	if !bytes.Contains(line, []byte(noBreakSpace)) {
		return line
	}
	if p.spacesSwapped = p.spacesSwapped || startsLine && layoutSpace.Match(line); p.spacesSwapped {
		return bytes.ReplaceAll(line, []byte(noBreakSpace), []byte(" "))
	}
	return line
}

// isFence leaves out an indented fence, which may be part of a YAML value.
func isFence(line []byte) bool {
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}
