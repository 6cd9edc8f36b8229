// Command backtest replays usage through Ebb's policies and a model of VPA's
// default rule, and prints the table in docs/reference/benchmarks.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

var policies = []settings.Policy{settings.Balanced, settings.Stability, settings.Savings}

func main() {
	folder := flag.String("bitbrains", "", "folder with one month of the Bitbrains trace, a CSV file for each machine")
	training := flag.Bool("training", false, "replay the half of the trace that rules are chosen on, and not the held-out one")
	flag.Parse()

	results := onPatterns()
	if *folder != "" {
		traced, err := onBitbrains(*folder, *training)
		if err != nil {
			fmt.Fprintln(os.Stderr, "backtest:", err)
			os.Exit(1)
		}
		results = append(results, traced)
	}
	fmt.Print(header)
	for _, r := range append(results, meanOf(results)) {
		fmt.Print(r.rows())
	}
}

// result is how the rules have fared on one kind of usage.
type result struct {
	usage string
	vpa   score
	// ebb is in the order of policies.
	ebb []score
}

func newResult(usage string) result { return result{usage: usage, ebb: make([]score, len(policies))} }

// replay has every rule set a size each hour, from the past alone.
func (r *result) replay(s series) {
	e, v := newEbb(s), &vpa{}
	for at := 0; at+hour <= len(s.samples)*s.step; at += hour {
		coming := s.samples[at/s.step : (at+hour)/s.step]
		if at >= s.warmUp {
			r.vpa.add(v.size(), s.template, coming, at)
			for i, policy := range policies {
				r.ebb[i].add(e.size(policy), s.template, coming, at)
			}
		}
		for i, sample := range coming {
			e.observe(sample)
			v.observe(sample, at+i*s.step)
		}
	}
}

// meanOf gives each kind of usage the same weight.
func meanOf(results []result) result {
	mean := newResult("all")
	for _, r := range results {
		mean.vpa.merge(r.vpa)
		for i := range policies {
			mean.ebb[i].merge(r.ebb[i])
		}
	}
	return mean
}

func (r *result) rows() string {
	var rows strings.Builder
	rows.WriteString(r.vpa.row(r.usage, "VPA"))
	for i, policy := range policies {
		rows.WriteString(r.ebb[i].row("", "Ebb, "+string(policy)))
	}
	return rows.String()
}
