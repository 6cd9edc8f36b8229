package kit

import (
	"fmt"
	"io"
	"os"
	"strings"
)

const maxTokenBytes = 64 << 10

// ReadToken reads an access token from a file that something else renews.
func ReadToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxTokenBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d KiB for a token", path, maxTokenBytes>>10)
	}
	words := strings.Fields(string(content))
	if len(words) != 1 {
		return "", fmt.Errorf("%s must hold one token and nothing else", path)
	}
	return words[0], nil
}
