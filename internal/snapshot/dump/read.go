// Package dump reads a cluster from the files that kubectl and troubleshoot.sh
// write, and writes one out in a form that is safe to share.
package dump

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const stdinName = "standard input"

// Read merges the objects in files, folders, archives and [Stdin], and refuses
// a dump that is evidently partial. An error names the file and the place in
// it, and is safe to print. Pods may share maps, so copy one before changing it.
func Read(paths []string, stdin io.Reader) (cluster.Objects, error) {
	return newReader(defaultLimits).read(paths, stdin)
}

// ReadWorkloads is [Read] for a question that a part of the cluster can answer.
func ReadWorkloads(paths []string, stdin io.Reader) (cluster.Objects, error) {
	r := newReader(defaultLimits)
	r.partialAllowed = true
	return r.read(paths, stdin)
}

const maxErrorBytes = 4096

// printableError escapes and shortens the pieces of the input that parsers quote.
type printableError struct{ cause error }

func (e printableError) Error() string { return text.Clip(text.Safe(e.cause.Error()), maxErrorBytes) }
func (e printableError) Unwrap() error { return e.cause }

// reader gathers one dump, which may span many files.
type reader struct {
	meter          *meter
	objects        collection
	coverage       coverage
	partialAllowed bool
}

func newReader(l limits) *reader { return &reader{meter: &meter{limits: l}, objects: collection{}} }

func (r *reader) read(paths []string, stdin io.Reader) (cluster.Objects, error) {
	var names []string
	for _, path := range paths {
		var err error
		switch {
		case path != Stdin:
			names, err = append(names, path), r.readPath(path)
		case !slices.Contains(names, stdinName):
			names, err = append(names, stdinName), r.readStream(stdinName, meteredReader{stdin, r.meter.spendStoredBytes})
		}
		if err != nil {
			return cluster.Objects{}, printableError{err}
		}
	}
	objects := r.objects.sorted()
	if !r.partialAllowed {
		if err := r.checkComplete(strings.Join(names, ", "), &objects); err != nil {
			return cluster.Objects{}, printableError{err}
		}
	}
	shareMaps(objects.Pods)
	return objects, nil
}

// checkComplete asks first how the dump was made, since that names the cause best.
func (r *reader) checkComplete(name string, objects *cluster.Objects) error {
	if err := r.coverage.check(); err != nil {
		return err
	}
	if sign := signOfPartial(objects, r.coverage.everyNamespace); sign != "" {
		return fmt.Errorf("%s: %s; make a full one with: %s", name, sign, FetchCommand())
	}
	return nil
}

func (r *reader) add(s source) {
	r.coverage.note(s)
	r.objects.merge(s.objects)
}

func (r *reader) readPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return r.readFolder(path)
	}
	return r.meter.open(path, func(input io.Reader) error { return r.readStream(path, input) })
}

func (r *reader) readStream(name string, input io.Reader) error {
	unpacked, err := r.meter.gunzip(input)
	if err != nil {
		return inFile(name, err)
	}
	archive, err := isArchive(unpacked)
	if err != nil {
		return inFile(name, err)
	}
	if archive {
		return r.readArchive(name, unpacked)
	}
	f := newFile(name, r.meter)
	if err := f.read(unpacked); err != nil {
		return err
	}
	r.add(f.source())
	return nil
}

// inFile puts a file's name before an error, and before its place if it has one.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	if _, placed := errors.AsType[*placedError](err); placed {
		return fmt.Errorf("%s:%w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
