// Package tooltest finds the programs that some tests need and a fresh machine lacks.
package tooltest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// EnvRequire names the variable that turns a missing program from a skipped test into a failed one.
const EnvRequire = "EBB_REQUIRE_TOOLS"

// Require returns the path of the first of the names that is on PATH, or ends the test.
func Require(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Lacks(t, fmt.Errorf("%s is not on PATH", strings.Join(names, " or ")))
	return ""
}

// Lacks ends a test that cannot run without something.
func Lacks(t testing.TB, missing error) {
	t.Helper()
	if os.Getenv(EnvRequire) != "" {
		t.Fatalf("%v, and %s is set", missing, EnvRequire)
	}
	Skip(t, missing)
}

// Skip skips a test whatever [EnvRequire] says, and tells why also when the run is not verbose.
func Skip(t testing.TB, missing error) {
	t.Helper()
	fmt.Fprintf(os.Stderr, "Skipping %s: %v\n", t.Name(), missing)
	t.Skip(missing)
}
