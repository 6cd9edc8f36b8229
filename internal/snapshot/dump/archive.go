package dump

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
)

// tarTrailer is the number of zero bytes that close an archive.
const tarTrailer = 1024

func isArchive(input *bufio.Reader) (bool, error) {
	const offset = 257
	start, err := peek(input, offset+len("ustar  \x00"))
	magic := start[min(offset, len(start)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || string(magic) == "ustar  \x00", err
}

// readArchive reads a tar archive in one pass, as the folder that it stands for.
func (r *reader) readArchive(name string, input io.Reader) error {
	t := r.newTree(name)
	if err := t.readEntries(&archiveMeter{source: input, meter: r.meter}); err != nil {
		return inFile(name, explainEOF(err))
	}
	return t.finish("archive")
}

func (t *tree) readEntries(input *archiveMeter) error {
	for archive := tar.NewReader(input); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return input.finish()
		}
		if err != nil {
			return err
		}
		if err := t.meter.spendObject(); err != nil {
			return err
		}
		if len(header.Name) > maxPathBytes {
			return fmt.Errorf("the path that starts %.60q is longer than the limit of %d bytes", header.Name, maxPathBytes)
		}
		if err := t.meter.roomFor(header.Size); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeDir && isDumpFile(header.Name) {
			t.readEntry(header, archive)
		}
	}
}

var errLink = errors.New("the file is a link within an archive; unpack it and name the folder")

func (t *tree) readEntry(header *tar.Header, content io.Reader) {
	at := path.Join("/", header.Name) //nolint:gosec // This only names the entry: nothing is written.
	t.notice(at)
	l, wanted := t.newLeaf(at, t.name+at)
	if !wanted {
		return
	}
	if header.Linkname != "" {
		l.err = inFile(l.name, errLink)
	} else {
		l.err = l.load(content)
	}
	t.leaves = append(t.leaves, *l)
}

// archiveMeter holds an archive to the size limit, the files that are skipped included.
type archiveMeter struct {
	source io.Reader
	meter  *meter
	// zeros counts the zero bytes that came last.
	zeros int
}

func (m *archiveMeter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if content := len(bytes.TrimRight(p[:n], "\x00")); content > 0 {
		m.zeros = n - content
	} else {
		m.zeros += n
	}
	if err := m.meter.spendArchiveBytes(n); err != nil {
		return 0, err
	}
	return n, err
}

// finish reads on to gzip's checksum. It also looks for the trailer, since the
// tar package takes an archive that is cut off between two files for a whole one.
func (m *archiveMeter) finish() error {
	if m.zeros < tarTrailer {
		return errCutOff
	}
	_, err := io.Copy(io.Discard, m)
	return err
}
