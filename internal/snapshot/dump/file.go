package dump

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 64 << 10

var (
	errCutOff = errors.New("the file is cut off")
	errEmpty  = errors.New("the file is empty")
)

// file is one stream of documents within a dump.
type file struct {
	name  string
	meter *meter
	// implied is the type that the file's path gives its objects, if any.
	implied objectType

	objects   collection
	documents int
	// lists counts the documents that are lists, by their kind.
	lists map[string]int
}

func newFile(name string, m *meter) *file {
	return &file{name: name, meter: m, objects: collection{}, lists: map[string]int{}}
}

// open hands a file to read, unless it is too large for the limit.
func (m *meter) open(path string, read func(io.Reader) error) (err error) {
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if err := m.roomFor(info.Size()); err != nil {
		return inFile(path, err)
	}
	return read(meteredReader{opened, m.spendStoredBytes})
}

func (f *file) read(input io.Reader) error { return inFile(f.name, f.parse(input)) }

func (f *file) parse(input io.Reader) error {
	input, err := f.meter.gunzip(input)
	if err != nil {
		return err
	}
	decoded := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), bufferSize)
	start, err := peek(decoded, bufferSize)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return errors.New("the file is a zip archive; unpack it and name the folder")
	}
	parse := f.readYAML
	if startsAsJSON(start) {
		parse = f.readJSON
	}
	source := &lines{source: decoded, meter: f.meter}
	switch err := parse(source); {
	case err != nil && source.paste.fences > 0 && (errors.Is(err, errNotAnObject) || errors.Is(err, errSyntax)):
		return fmt.Errorf("%w; if there is text around the Markdown fences, remove it", err)
	case err == nil && f.documents == 0:
		return errEmpty
	default:
		return err
	}
}

func startsAsJSON(start []byte) bool {
	for line := range bytes.Lines(start) {
		if content := bytes.TrimSpace(line); len(content) > 0 && !isFence(line) {
			// JSON has no comments, but its parser is the one to say so.
			return content[0] == '{' || content[0] == '[' || content[0] == '/'
		}
	}
	return false
}

// gunzip unpacks a stream that starts with gzip's magic number.
func (m *meter) gunzip(input io.Reader) (*bufio.Reader, error) {
	const magic = "\x1f\x8b"
	buffered := bufio.NewReaderSize(input, bufferSize)
	start, err := peek(buffered, len(magic))
	if err != nil || string(start) != magic {
		return buffered, err
	}
	unpacked, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, explainEOF(err)
	}
	return bufio.NewReaderSize(meteredReader{unpacked, m.spendUnpackedBytes}, bufferSize), nil
}

// peek returns the next size bytes, or all that are left.
func peek(input *bufio.Reader, size int) ([]byte, error) {
	start, err := input.Peek(size)
	if errors.Is(err, io.EOF) {
		return start, nil
	}
	return start, explainEOF(err)
}

func explainEOF(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return err
}
