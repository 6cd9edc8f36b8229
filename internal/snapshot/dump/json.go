package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonStream reads JSON documents one list item at a time.
type jsonStream struct {
	*jsontext.Decoder
	lines *lines
	// pending is the part of the current line that the decoder has not had yet.
	pending []byte
	// sent counts the bytes that the decoder has had.
	sent int64
	// ahead is what the decoder has had and not consumed, line by line.
	ahead []lineStart
	// readErr is what Read last returned. The decoder wraps it, at times as an error of syntax.
	readErr error
}

// lineStart ties a line to its offset in the decoder's input.
type lineStart struct {
	offset int64
	number int
}

func (f *file) readJSON(source *lines) error {
	s := &jsonStream{lines: source}
	s.Decoder = jsontext.NewDecoder(s, jsonOptions)
	for {
		opening, err := s.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return s.explain(err, place{document: f.documents + 1})
		}
		doc := f.newDocument(s.lineAt(s.InputOffset() - 1))
		if err := s.readDocument(doc, opening.Kind()); err != nil {
			return s.explain(err, doc.reading())
		}
		if err := doc.finish(); err != nil {
			return err
		}
	}
}

func (s *jsonStream) readDocument(doc *document, opening jsontext.Kind) error {
	switch opening {
	case '{':
		return s.readMembers(doc)
	case '[':
		doc.isBareList = true
		return s.readItems(doc)
	default:
		return errNotAnObject
	}
}

func (s *jsonStream) readMembers(doc *document) error {
	for s.PeekKind() != '}' {
		token, err := s.ReadToken()
		if err != nil {
			return err
		}
		if err := s.readMember(doc, token.String()); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

func (s *jsonStream) readMember(doc *document, name string) error {
	if name == itemsKey && s.PeekKind() == '[' {
		if _, err := s.ReadToken(); err != nil {
			return err
		}
		return s.readItems(doc)
	}
	value, err := s.ReadValue()
	if err != nil {
		return err
	}
	return doc.addMember(name, value)
}

func (s *jsonStream) readItems(doc *document) error {
	doc.hasItems, doc.inItems = true, true
	for s.PeekKind() != ']' {
		value, err := s.ReadValue()
		if err != nil {
			return err
		}
		if err := doc.addItem(value, s.lineAt(s.InputOffset()-int64(len(value)))); err != nil {
			return err
		}
	}
	doc.inItems = false
	_, err := s.ReadToken()
	return err
}

func (s *jsonStream) Read(p []byte) (n int, err error) {
	n, s.readErr = s.feed(p)
	return n, s.readErr
}

// feed passes lines on to the decoder, and notes where they start.
func (s *jsonStream) feed(p []byte) (int, error) {
	if err := s.lines.meter.checkObjectSize(int(s.sent - s.InputOffset())); err != nil {
		return 0, err
	}
	if len(s.ahead) > maxLines {
		return 0, fmt.Errorf("an object has more than the limit of %d lines", maxLines)
	}
	n := 0
	for n < min(len(p), bufferSize) {
		if len(s.pending) == 0 {
			if err := s.nextLine(); err != nil {
				return n, err
			}
		}
		copied := copy(p[n:], s.pending)
		s.pending = s.pending[copied:]
		s.sent += int64(copied)
		n += copied
	}
	return n, nil
}

func (s *jsonStream) nextLine() error {
	line, startsLine, err := s.lines.next()
	if err != nil {
		return err
	}
	if startsLine && isDocumentStart(line) {
		line = newline
	}
	if startsLine && len(line) > 0 {
		s.ahead = append(s.ahead, lineStart{s.sent, s.lines.number})
	}
	s.pending = line
	return nil
}

// lineAt returns the line that holds an offset, and forgets the lines before it.
func (s *jsonStream) lineAt(offset int64) int {
	for len(s.ahead) > 1 && s.ahead[1].offset <= offset {
		s.ahead = s.ahead[1:]
	}
	if len(s.ahead) == 0 {
		return 1
	}
	return s.ahead[0].number
}

func (s *jsonStream) explain(err error, at place) error {
	at.line = s.lineAt(s.InputOffset())
	if errors.Is(err, s.readErr) {
		err = s.readErr
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at.line, err = s.lineAt(syntax.ByteOffset), fmt.Errorf("%w JSON: %w", errSyntax, syntax.Err)
	}
	return at.wrap(explainEOF(err))
}

// typeOf returns the apiVersion and kind of a JSON object. They nearly always
// come first, so it reads no further than it must.
func typeOf(decoder *jsontext.Decoder, raw jsontext.Value) (objectType, error) {
	var t objectType
	decoder.Reset(bytes.NewBuffer(raw), jsonOptions)
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '{' {
		return t, errNotAnObject
	}
	for !t.isComplete() && decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return t, err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return t, err
		}
		if err := t.note(name, value); err != nil {
			return t, err
		}
	}
	return t, nil
}
