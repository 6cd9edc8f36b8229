// Package e2e tests the built ebb binary against a real control plane. The
// tests need the build tag "e2e"; docs/develop/testing.md describes them.
package e2e
