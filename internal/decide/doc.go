// Package decide has what every decision starts from, a [View], and what it ends in, an [Action].
//
// It and the packages under it call no API and read no clock, so the same [Input]
// gives the same answer in a command, in a dry run and in the sidecar.
package decide
