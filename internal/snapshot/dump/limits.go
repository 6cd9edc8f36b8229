package dump

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// limits bound what one dump can make Ebb hold and do.
type limits struct {
	// bytes is the size of all files together, after gunzip.
	bytes int64
	// objects counts documents, list items of every kind and the files of archives.
	objects int
	// objectBytes is the most text that is parsed in one go.
	objectBytes int
	// yamlBatchBytes is how much YAML is gathered before it is parsed.
	yamlBatchBytes int
}

// kubectl prints about 3 GiB of JSON for 5,000 nodes with 150,000 pods, and
// etcd stores no object above 1.5 MiB.
var defaultLimits = limits{bytes: 8 << 30, objects: 2_000_000, objectBytes: 16 << 20, yamlBatchBytes: 256 << 10}

// The size of a text says little of its cost, since "{}" may become a container of 400 bytes. These bound one object.
const (
	maxMappings    = 100_000
	maxValues      = 500_000
	maxMembers     = 1000
	maxLines       = 1_000_000
	maxYAMLEntries = 500_000
	// maxListDepth bounds lists within lists, each of which is read once more.
	maxListDepth = 4
	// maxAliasGrowth is how many times larger aliases may make a piece of YAML, up to maxAliasedBytes.
	maxAliasGrowth   = 50
	maxAliasedBytes  = 64 << 20
	maxAliasedValues = 2_000_000
	// maxConfigMapBytes is the API server's limit. What Ebb's ConfigMaps hold is parsed once more.
	maxConfigMapBytes = 1 << 20
	maxPathBytes      = 4096
)

// These keep a dump's cost in proportion to the size of its files. Each applies beyond what one object may have.
const (
	maxUnpackedPerStoredByte = 200
	maxValuesPerStoredByte   = 16
	maxMappingsPerStoredByte = 4
	minBytesPerMapping       = 8
	maxEmptyDocuments        = 100_000
)

var errOutOfProportion = fmt.Errorf("the dump unpacks to far more than a cluster's would, past the limit of %d times its size or %d values to the byte; "+
	"if it is real, unpack it first, and save it as JSON", maxUnpackedPerStoredByte, maxValuesPerStoredByte)

// meter counts what a dump has used of its limits.
type meter struct {
	limits
	bytesRead      int64
	objectsRead    int
	emptyDocuments int
	// archiveBytes is kept apart, since the files that are read count in bytesRead too.
	archiveBytes int64

	// storedBytes have been read from files and standard input, and unpackedBytes have come out of gzip.
	storedBytes, unpackedBytes int64
	// yamlValues and yamlBytes are the size of the YAML, with its aliases written out.
	yamlValues, yamlBytes int64
	// mappings are in the objects that were decoded, whose JSON had decodedBytes.
	mappings, decodedBytes int64
}

func (m *meter) roomFor(size int64) error {
	if size > m.bytes-m.bytesRead {
		return m.tooLarge()
	}
	return nil
}

func (m *meter) tooLarge() error {
	return fmt.Errorf("the dump is larger than the limit of %d GiB", m.bytes>>30)
}

func (m *meter) spendArchiveBytes(size int) error {
	if m.archiveBytes += int64(size); m.archiveBytes > m.bytes {
		return m.tooLarge()
	}
	return nil
}

func (m *meter) spendBytes(size int) error {
	err := m.roomFor(int64(size))
	if m.bytesRead += int64(size); err != nil {
		return err
	}
	// An archive's sparse files grow without gzip.
	return m.checkGrowth(m.bytesRead)
}

func (m *meter) spendStoredBytes(size int) error {
	m.storedBytes += int64(size)
	return nil
}

func (m *meter) spendUnpackedBytes(size int) error {
	m.unpackedBytes += int64(size)
	return m.checkGrowth(m.unpackedBytes)
}

func (m *meter) spendYAML(values, size int) error {
	m.yamlBytes += int64(size)
	if m.yamlValues += int64(values); m.yamlValues > maxYAMLEntries+maxValuesPerStoredByte*m.storedBytes {
		return errOutOfProportion
	}
	return m.checkGrowth(m.yamlBytes)
}

func (m *meter) checkGrowth(size int64) error {
	if size > int64(m.objectBytes)+maxUnpackedPerStoredByte*m.storedBytes {
		return errOutOfProportion
	}
	return nil
}

func (m *meter) spendObject() error {
	if m.objectsRead++; m.objectsRead > m.objects {
		return fmt.Errorf("the dump holds more than the limit of %d objects", m.objects)
	}
	return nil
}

// spendEmptyDocuments allows each object an empty document before and after it, as fences and templates leave them.
func (m *meter) spendEmptyDocuments(count int) error {
	if m.emptyDocuments += count; m.emptyDocuments > maxEmptyDocuments+2*m.objectsRead {
		return fmt.Errorf("the dump holds more than the limit of %d empty documents", maxEmptyDocuments)
	}
	return nil
}

// spendMappings comes before an object is decoded.
func (m *meter) spendMappings(raw jsontext.Value) error {
	count, values := measure(raw)
	m.mappings, m.decodedBytes = m.mappings+int64(count), m.decodedBytes+int64(len(raw))
	switch beyond := m.mappings - maxMappings; {
	case count > maxMappings:
		return fmt.Errorf("it has more than the limit of %d mappings and nulls", maxMappings)
	case values > maxValues:
		return fmt.Errorf("it has more than the limit of %d keys and values", maxValues)
	case beyond > m.decodedBytes/minBytesPerMapping:
		return fmt.Errorf("the dump has more than the limit of one mapping or null for every %d bytes", minBytesPerMapping)
	case beyond > maxMappingsPerStoredByte*m.storedBytes:
		return errOutOfProportion
	}
	return nil
}

// measure counts nulls as mappings, since a list makes structs of them. It stops once a count is past its limit.
// For a small object it gives quick upper bounds.
func measure(raw jsontext.Value) (mappings, values int) {
	const few = 2000
	if atMost := bytes.Count(raw, []byte("{")) + bytes.Count(raw, []byte("null")); atMost < few && len(raw) < maxValues {
		return atMost, len(raw)
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsonOptions); mappings <= maxMappings && values <= maxValues; {
		token, err := decoder.ReadToken()
		if err != nil {
			break // It has ended, or else decoding will say what is wrong.
		}
		if kind := token.Kind(); kind == '{' || kind == 'n' {
			mappings, values = mappings+1, values+1
		} else if kind != '}' && kind != ']' {
			values++
		}
	}
	return mappings, values
}

func (m *meter) checkObjectSize(size int) error {
	if size > m.objectBytes {
		return fmt.Errorf("an object is larger than the limit of %d MiB", m.objectBytes>>20)
	}
	return nil
}

// meteredReader pays for each byte that it reads.
type meteredReader struct {
	source io.Reader
	spend  func(size int) error
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if err := r.spend(n); err != nil {
		return n, err
	}
	return n, err
}
