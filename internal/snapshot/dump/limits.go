package dump

import "fmt"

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

const (
	// maxDepth is the limit of the JSON and YAML libraries, applied to aliases too.
	maxDepth = 10_000
	// maxListDepth bounds lists within lists, each of which is read once more.
	maxListDepth = 4
	// maxAliasGrowth is how many times larger aliases may make a piece of YAML.
	maxAliasGrowth = 50
)

// meter counts what a dump has used of its limits.
type meter struct {
	limits
	bytesRead   int64
	objectsRead int
	// archiveBytes is kept apart, since the files that are read count in bytesRead too.
	archiveBytes int64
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
	m.bytesRead += int64(size)
	return err
}

func (m *meter) spendObject() error {
	if m.objectsRead++; m.objectsRead > m.objects {
		return fmt.Errorf("the dump holds more than the limit of %d objects", m.objects)
	}
	return nil
}

func (m *meter) checkObjectSize(size int) error {
	if size > m.objectBytes {
		return fmt.Errorf("an object is larger than the limit of %d MiB", m.objectBytes>>20)
	}
	return nil
}
