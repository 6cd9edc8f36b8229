// Package bench holds the benchmarks behind `make bench`, which measure the
// planner together with the packages around it. docs/reference/benchmarks.md has the method.
package bench
