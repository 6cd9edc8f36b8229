package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

const itemsLine = itemsKey + ":"

// maxParsers is about as many as keep the one goroutine busy that decodes their JSON.
const maxParsers = 8

// yamlStream cuts YAML into batches that end before a document or a list item,
// since the tree of a whole List is some twenty times its text. Parsing is most
// of the work, so it parses several batches at once, and reads them in order.
type yamlStream struct {
	yamlDocuments
	batch yamlBatch
	// anchored says that later items may refer to the batch, so it cannot end at one.
	anchored bool
	layout   listLayout

	// queue has the batches that are being parsed, oldest first.
	queue                      []queuedBatch
	queuedBytes, queuedEntries int
}

type queuedBatch struct {
	size, entries, firstLine int
	wait                     func() parsedBatch
}

func (f *file) readYAML(source *lines) error {
	s := &yamlStream{yamlDocuments: yamlDocuments{file: f}}
	for {
		line, startsLine, err := source.next()
		if errors.Is(err, io.EOF) {
			return s.finish()
		}
		if err == nil {
			err = s.add(line, startsLine, source.number)
		}
		if err != nil {
			// An error in a queued batch comes earlier in the file.
			return cmp.Or(s.readQueue(0), place{line: max(1, source.number)}.wrap(err))
		}
	}
}

func (s *yamlStream) finish() error {
	s.enqueue(sync.OnceValue(s.batch.parse))
	if err := s.readQueue(0); err != nil {
		return err
	}
	return s.finishDocument()
}

func (s *yamlStream) add(line []byte, startsLine bool, number int) error {
	if startsLine && len(line) == 0 {
		line = newline // A line of a log still counts.
	}
	if startsLine {
		if err := s.cutBefore(line, number); err != nil {
			return err
		}
	}
	s.batch.text = append(s.batch.text, line...)
	s.batch.entries += yamltree.Entries(line)
	switch err := s.checkBatchSize(); {
	case err == nil:
		return s.readQueue(maxParsers)
	case s.anchored:
		return fmt.Errorf("%w: a list that uses YAML anchors counts as one object, so save it as JSON", err)
	default:
		return err
	}
}

func (s *yamlStream) checkBatchSize() error {
	if s.batch.entries > maxYAMLEntries {
		return fmt.Errorf("an object has more than the limit of %d YAML entries", maxYAMLEntries)
	}
	return s.meter.checkObjectSize(len(s.batch.text))
}

// cutBefore ends a batch that is large enough, if a new one can start with line.
func (s *yamlStream) cutBefore(line []byte, number int) error {
	startsItem := s.layout.startsLaterItem(line)
	if len(s.batch.text) < s.meter.yamlBatchBytes || !isDocumentStart(line) && (!startsItem || s.anchored) {
		return nil
	}
	parse := sync.OnceValue(s.batch.parse)
	if s.anchored = startsItem && s.batch.mayHaveAnchor() && parse().hasAnchor; s.anchored {
		return nil
	}
	s.enqueue(parse)
	text := make([]byte, 0, s.meter.yamlBatchBytes+bufferSize/4)
	if startsItem {
		s.batch = yamlBatch{text: append(text, itemsLine+"\n"...), linesBefore: number - 2, resumes: true}
	} else {
		s.batch = yamlBatch{text: text, linesBefore: number - 1}
	}
	return s.readQueue(min(2*runtime.GOMAXPROCS(0), maxParsers))
}

// enqueue starts to parse the batch. A second call of parse must wait for the first.
func (s *yamlStream) enqueue(parse func() parsedBatch) {
	go parse()
	s.queue = append(s.queue, queuedBatch{len(s.batch.text), s.batch.entries, s.batch.linesBefore + 1, parse})
	s.queuedBytes, s.queuedEntries = s.queuedBytes+len(s.batch.text), s.queuedEntries+s.batch.entries
}

// readQueue reads the oldest batches, until so many are left and, with the open one, they are no larger than one object may be.
func (s *yamlStream) readQueue(leave int) error {
	for len(s.queue) > leave || len(s.queue) > 0 && s.isOverfull() {
		oldest := s.queue[0]
		s.queue = slices.Delete(s.queue, 0, 1)
		s.queuedBytes, s.queuedEntries = s.queuedBytes-oldest.size, s.queuedEntries-oldest.entries
		if err := s.readBatch(oldest.wait()); err != nil {
			s.queue = nil // What follows an error could only mislead.
			return place{line: oldest.firstLine}.wrap(err)
		}
	}
	return nil
}

func (s *yamlStream) isOverfull() bool {
	return s.queuedBytes+len(s.batch.text) > s.meter.objectBytes || s.queuedEntries+s.batch.entries > maxYAMLEntries
}

// listLayout follows the lines of a top-level "items:" block.
type listLayout struct {
	inItems bool
	// bullet is the indentation and dash of the first item, once that is seen.
	bullet string
}

// startsLaterItem takes each line in turn and reports whether it starts an item other than the first.
func (l *listLayout) startsLaterItem(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	switch content = bytes.TrimSpace(content); {
	case len(content) == 0 || content[0] == '#':
	case l.inItems && l.bullet == "" && hasWordPrefix(content, "-"):
		l.bullet = string(line[:indent+1])
	case l.inItems && l.bullet != "" && hasWordPrefix(line, l.bullet):
		return true
	case indent == 0 || l.bullet == "":
		*l = listLayout{inItems: indent == 0 && string(content) == itemsLine}
	}
	return false
}
