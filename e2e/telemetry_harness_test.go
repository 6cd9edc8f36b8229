//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

// printedCall is an entry of `ebb trace -o json`.
type printedCall struct {
	Time    time.Time `json:"time"`
	First   time.Time `json:"first"`
	Count   int       `json:"count"`
	Kind    string    `json:"kind"`
	Method  string    `json:"method"`
	TraceID string    `json:"traceID"`
}

// waitForCalls waits until `ebb trace` lists a call of that kind and method, and returns all such entries.
func (o operator) waitForCalls(kind, method string) (found []printedCall) {
	o.c.t.Helper()
	o.c.waitFor(fmt.Sprintf("ebb trace to list %s as %s", method, kind), func(context.Context) error {
		var list struct {
			Calls []printedCall `json:"calls"`
		}
		o.read(&list, "trace")
		found = slices.DeleteFunc(slices.Clone(list.Calls), func(call printedCall) bool { return call.Kind != kind || call.Method != method })
		if len(found) == 0 {
			return fmt.Errorf("%+v", list.Calls)
		}
		return nil
	})
	return found
}

// watchCalls starts `ebb trace -w`, and returns a function that reads its lines until one has the text.
func (o operator) watchCalls() (waitFor func(text string)) {
	o.c.t.Helper()
	ctx, stop := context.WithTimeout(o.c.t.Context(), 5*time.Minute)
	command := exec.CommandContext(ctx, binaries.Ebb, o.args("trace", "-w")...)
	output, err := command.StdoutPipe()
	require.NoError(o.c.t, errors.Join(err, command.Start()))
	o.c.t.Cleanup(func() {
		stop()
		_ = command.Wait() // It ends only by being killed.
	})
	lines := bufio.NewScanner(output)
	return func(text string) {
		o.c.t.Helper()
		for !strings.Contains(lines.Text(), text) {
			require.True(o.c.t, lines.Scan(), "ebb trace -w ended without %q", text)
		}
	}
}

// get returns the body of one of an Ebb's HTTP paths, which must answer 200.
func (c *testCluster) get(ebb *rig.Ebb, path string) string {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+ebb.MetricsAddress+path, nil)
	require.NoError(c.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s: %s", path, body)
	return string(body)
}

// waitForMetrics waits until one scrape has all of the lines, and returns it.
func (c *testCluster) waitForMetrics(ebb *rig.Ebb, want ...string) (page string) {
	c.t.Helper()
	c.waitFor("the metrics of "+ebb.Name, func(context.Context) error {
		page = c.get(ebb, "/metrics")
		lines := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool {
			return !strings.HasPrefix(line, "ebb_") || strings.Contains(line, "_bucket")
		})
		for _, line := range want {
			if !slices.Contains(lines, line) {
				return fmt.Errorf("there is no %s in\n%s", line, strings.Join(lines, "\n"))
			}
		}
		return nil
	})
	return page
}

// waitForTrace waits for a span of that name whose descendants form the tree, and returns it.
func (c *testCluster) waitForTrace(receiver *otlptest.Receiver, name, tree string) (root otlptest.Span) {
	c.t.Helper()
	c.waitFor("the trace "+tree, func(context.Context) error {
		spans := receiver.Spans()
		var trees []string
		for _, root = range spans.Named(name) {
			if trees = append(trees, spans.Tree(root)); spans.Tree(root) == tree {
				return nil
			}
		}
		return fmt.Errorf("there are %q", trees)
	})
	return root
}

// runTool returns the output of a program that must succeed, or skips the test without it.
func (c *testCluster) runTool(input, name string, args ...string) string {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), tooltest.Require(c.t, name), args...)
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	require.NoError(c.t, err, "%s%s", output, &complaints)
	return string(output)
}
