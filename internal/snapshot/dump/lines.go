package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// `kubectl cluster-info dump` prints each container's log between these lines.
var (
	logStart = []byte("==== START logs for ")
	logEnd   = []byte("==== END logs for ")
)

// serverError starts what kubectl says of a list that failed. It is in a dump that was saved with 2>&1.
var serverError = []byte("Error from server")

var (
	newline       = []byte("\n")
	documentStart = []byte("---\n")
)

// lines reads a file line by line, with all that is not part of a document blanked out.
type lines struct {
	source *bufio.Reader
	meter  *meter
	// number is that of the line last returned.
	number int
	// midLine says that the line last returned has more to come.
	midLine bool
	inLog   bool
	paste   paste
}

// next returns a line with its line break, or a part of a very long line.
// The bytes are valid until the next call.
func (l *lines) next() (line []byte, startsLine bool, err error) {
	line, err = l.source.ReadSlice('\n')
	switch {
	case len(line) == 0 && errors.Is(err, io.EOF) && l.inLog:
		return nil, false, errCutOff
	case len(line) == 0 && errors.Is(err, io.EOF) && l.paste.inFence():
		return nil, false, errOpenFence
	case len(line) == 0, err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return nil, false, explainEOF(err)
	}
	if err := l.meter.spendBytes(len(line)); err != nil {
		return nil, false, err
	}
	startsLine, l.midLine = !l.midLine, err != nil
	if startsLine {
		l.number++
	}
	if l.inLog || startsLine && bytes.HasPrefix(line, logStart) {
		// A log that lacks a last line break has the end marker in mid-line.
		l.inLog = !bytes.Contains(line, logEnd)
		return nil, startsLine, nil
	}
	line, err = l.clean(line, startsLine)
	return line, startsLine, err
}

func (l *lines) clean(line []byte, startsLine bool) ([]byte, error) {
	if startsLine && bytes.HasPrefix(line, serverError) {
		return nil, place{line: l.number}.wrap(fmt.Errorf("kubectl failed while it made the dump: %.200s", bytes.TrimSpace(line)))
	}
	return l.paste.clean(line, startsLine), nil
}

// isDocumentStart reports whether a line opens with YAML's "---".
func isDocumentStart(line []byte) bool { return hasWordPrefix(line, "---") }

// hasWordPrefix reports whether a line starts with word and a blank, or is just that word.
func hasWordPrefix(line []byte, word string) bool {
	rest, found := bytes.CutPrefix(line, []byte(word))
	return found && (len(rest) == 0 || rest[0] <= ' ')
}
