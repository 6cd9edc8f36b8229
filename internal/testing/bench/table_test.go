package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// row is what the benchmarks measure on one cluster, with steering or without.
type row struct {
	cluster string
	pods    int
	steered bool

	summary                    ebbv1.Summary
	steps, plan, check, answer time.Duration
}

var table []*row

func TestMain(m *testing.M) {
	code := m.Run()
	if len(table) > 0 {
		fmt.Println()
		fmt.Println("| Cluster | Pods | Steered | Freed | Saved % | Moves | Steps, s | Whole plan, s | Check, ms | Answer p99, ms |")
		fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	}
	for _, r := range table {
		fmt.Printf("| %s | %d | %t | %d | %.1f | %d | %.2f | %.2f | %.1f | %.1f |\n",
			r.cluster, r.pods, r.steered, r.summary.Remove, r.summary.Freed.Percent, r.summary.Moves,
			r.steps.Seconds(), r.plan.Seconds(), 1000*r.check.Seconds(), 1000*r.answer.Seconds())
	}
	os.Exit(code)
}

func mean(b *testing.B) time.Duration { return b.Elapsed() / time.Duration(b.N) }
