package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The trace has a sample every 5 minutes. A rule learns from its first days, for longer than any window.
const (
	traceStep   = 5
	traceWarmUp = 9 * day
	traceLength = 30 * day
)

// The columns that are read.
const (
	secondsColumn           = 0
	coresColumn             = 1
	cpuPercentColumn        = 4
	provisionedMemoryColumn = 5
	usedMemoryColumn        = 6
)

// onBitbrains replays the machines with odd numbers for training, and those with even ones otherwise.
// It leaves out a machine that has no sample for a tenth of the month.
func onBitbrains(folder string, training bool) (result, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.csv"))
	if err != nil {
		return result{}, err
	}
	r, machines := newResult(""), 0
	for _, path := range paths {
		number, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), ".csv"))
		if err != nil || (number%2 == 1) != training {
			continue
		}
		s, err := readMachine(path)
		if err != nil {
			return result{}, fmt.Errorf("reading %s: %w", path, err)
		}
		if 10*s.missing() < len(s.samples) {
			r.replay(s)
			machines++
		}
	}
	if machines == 0 {
		return result{}, fmt.Errorf("%s has no file such as 1.csv or 2.csv with a month of samples", folder)
	}
	r.usage = fmt.Sprintf("Bitbrains, %d machines", machines)
	return r, nil
}

// readMachine takes what a machine was given, at its largest, for its template.
func readMachine(path string) (series, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return series{}, err
	}
	defer file.Close()
	rows := csv.NewReader(file)
	rows.Comma, rows.TrimLeadingSpace, rows.ReuseRecord = ';', true, true
	if _, err := rows.Read(); err != nil {
		return series{}, err
	}

	s := series{step: traceStep, warmUp: traceWarmUp, samples: make([]sample, traceLength/traceStep)}
	for i := range s.samples {
		s.samples[i].missing = true
	}
	for first := 0.0; ; {
		row, err := readNumbers(rows)
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return series{}, err
		}
		if first == 0 {
			first = row[secondsColumn]
		}
		// A machine that is off has no cores. Samples come a few seconds early or late.
		cores, i := row[coresColumn], int((row[secondsColumn]-first)/(60*traceStep)+0.5)
		if cores > 0 && 0 <= i && i < len(s.samples) {
			s.samples[i] = sample{request: request{cpu: 10 * cores * row[cpuPercentColumn], memory: max(1, row[usedMemoryColumn]/1024)}}
			s.template = request{cpu: max(s.template.cpu, 1000*cores), memory: max(s.template.memory, row[provisionedMemoryColumn]/1024)}
		}
	}
}

func readNumbers(rows *csv.Reader) (numbers [usedMemoryColumn + 1]float64, _ error) {
	fields, err := rows.Read()
	if err != nil {
		return numbers, err
	}
	if len(fields) < len(numbers) {
		return numbers, fmt.Errorf("want at least %d columns, with semicolons between them", len(numbers))
	}
	for i := range numbers {
		if numbers[i], err = strconv.ParseFloat(fields[i], 64); err != nil {
			return numbers, err
		}
	}
	return numbers, nil
}
