package dump

import (
	"errors"
	"fmt"
	"strings"
)

// place is a position in a file. Each part counts from one, and zero means unknown.
type place struct{ line, document, item int }

// wrap adds the place to an error that has none yet.
func (p place) wrap(err error) error {
	if _, placed := errors.AsType[*placedError](err); placed || err == nil {
		return err
	}
	return &placedError{place: p, cause: err}
}

type placedError struct {
	place
	cause error
}

// Error reads like "12: document 2, item 7: ...", to follow a file's name and a colon.
func (e *placedError) Error() string {
	var within []string
	if e.document > 0 {
		within = append(within, fmt.Sprintf("document %d", e.document))
	}
	if e.item > 0 {
		within = append(within, fmt.Sprintf("item %d", e.item))
	}
	if len(within) == 0 {
		return fmt.Sprintf("%d: %v", e.line, e.cause)
	}
	return fmt.Sprintf("%d: %s: %v", e.line, strings.Join(within, ", "), e.cause)
}

func (e *placedError) Unwrap() error { return e.cause }
