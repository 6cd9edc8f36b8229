package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// maxUnpackedBytes is several times what a page of the archive's full size holds.
const maxUnpackedBytes = 32 << 20

// pack returns a page of the archive: gzipped JSON.
func pack[T any](value T) []byte {
	var page bytes.Buffer
	writer := gzip.NewWriter(&page)
	utilruntime.Must(json.NewEncoder(writer).Encode(value)) // All of it was read from JSON, or has been written as that.
	utilruntime.Must(writer.Close())
	return page.Bytes()
}

// unpack returns the zero value if there is no such page, and with an error.
func unpack[T any](pages map[string][]byte, key string) (T, error) {
	var value, none T
	page, found := pages[key]
	if !found {
		return none, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(page))
	var unpacked []byte
	if err == nil {
		unpacked, err = io.ReadAll(io.LimitReader(reader, maxUnpackedBytes))
	}
	if err == nil {
		err = json.Unmarshal(unpacked, &value)
	}
	if err != nil {
		return none, &damagedPageError{key, err}
	}
	return value, nil
}

type damagedPageError struct {
	key   string
	cause error
}

func (e *damagedPageError) Error() string {
	return fmt.Sprintf("the key %s of ConfigMap %s is damaged (%v)", e.key, ConfigMapName, e.cause)
}
