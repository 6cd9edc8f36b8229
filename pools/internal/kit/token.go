package kit

import (
	"fmt"
	"os"
	"strings"
)

// ReadToken reads an access token from a file that something else renews.
func ReadToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	words := strings.Fields(string(content))
	if len(words) != 1 {
		return "", fmt.Errorf("%s must hold one token and nothing else", path)
	}
	return words[0], nil
}
