package render

import (
	"fmt"
	"strconv"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Status writes the sidecar's health, its pools, its drains and what overrides the settings file.
func (p Printer) Status(status ebbv1.Status) error {
	return show(p, status, func(page *page, s ebbv1.Status) {
		page.status(s)
		page.overrides(s.Overrides)
	})
}

func (p *page) status(s ebbv1.Status) {
	switch {
	case s.Leader == "":
		p.linef("Sidecar:  none has reported")
	case s.Running:
		p.linef("Sidecar:  %s, last heard at %s", s.Leader, text.Time(s.LastHeard))
	default:
		p.linef("Sidecar:  silent since %s (%s)", text.Time(s.LastHeard), s.Leader)
	}
	switch {
	case s.Disconnected != nil:
		p.linef("Mode:     disconnected since %s", text.Time(s.Disconnected.Since))
	case s.Paused != nil:
		p.linef("Mode:     %s", describePause(*s.Paused))
	case s.DryRun:
		p.linef("Mode:     dry run")
	case s.Postponed != nil && !s.Postponed.Until.IsZero():
		p.linef("Mode:     waiting for the next window, which opens at %s", text.Time(s.Postponed.Until))
	default:
		p.linef("Mode:     active")
	}
	if s.Postponed != nil {
		p.linef("Next:     %s", describePostponed(s.Postponed))
	}
	switch {
	case s.Steering == nil:
	case s.Steering.Works:
		p.linef("Steering: on; the webhook works")
	default:
		p.linef("Steering: not in use: %s", s.Steering.Obstacle)
	}
	if s.Sizing != nil {
		p.linef("Sizing:   %s", describeSizing(*s.Sizing))
	}
	if r := s.Replacement; r != nil {
		p.linef("Machines: %s %d for %s; %s", strings.ToLower(string(r.Phase)), len(r.Launch), text.Some(r.Remove, 2), r.Awaits)
	}
	for _, problem := range s.Problems {
		p.WriteString("Problem:  " + p.styled(red, problem) + "\n")
	}

	var rows [][]cell
	for _, pool := range s.Pools {
		minimum, maximum := strconv.Itoa(pool.Minimum), "-"
		if pool.OriginalMinimum != pool.Minimum {
			minimum += fmt.Sprintf(" (was %d)", pool.OriginalMinimum)
		}
		if pool.Maximum > 0 {
			maximum = strconv.Itoa(pool.Maximum)
		}
		rows = append(rows, cells(pool.Name, strconv.Itoa(len(pool.Nodes)), minimum, maximum, DescribePool(pool)))
	}
	p.gap()
	p.table([]string{"POOL", "NODES", "MIN", "MAX", "STATE"}, rows)

	if len(s.Drains) > 0 {
		rows = nil
		for _, drain := range s.Drains {
			rows = append(rows, cells(drain.Node, orDash(drain.Pool), orDash(string(drain.Step)), drain.Awaits[0].Message))
		}
		p.gap()
		p.table([]string{"NODE", "POOL", "STEP", "AWAITS"}, rows)
	}
}

func describePostponed(postponed *ebbv1.Postponement) string {
	if len(postponed.Steps) == 0 {
		return "as things are, no node can go " + DescribeWhen(postponed)
	}
	nodes := make([]string, len(postponed.Steps))
	for i, step := range postponed.Steps {
		nodes[i] = step.Node
	}
	return fmt.Sprintf("%s can go %s: %s", text.Count(len(nodes), "node"), DescribeWhen(postponed), text.Some(nodes, 3))
}

func describePause(pause ebbv1.Pause) string {
	words := "paused since " + text.Time(pause.Since)
	if pause.By != "" {
		words += " by " + pause.By
	}
	if pause.Cause != "" {
		words += ": " + pause.Cause
	}
	return words
}

func describeSizing(sizing ebbv1.SizingStatus) string {
	words := "on; the webhook is not known to work"
	if sizing.WebhookWorks {
		words = "on; the webhook works"
	}
	if sizing.OldAutoscaler != "" {
		words += "; no running pod is cut, since the autoscaler is " + sizing.OldAutoscaler + " and that needs 1.33"
	}
	if sizing.Restarting != "" {
		words += "; restarting pod " + sizing.Restarting
	}
	return words
}

// DescribePool says whether Ebb works in a pool.
func DescribePool(pool ebbv1.PoolSummary) string {
	switch {
	case !pool.Enabled:
		return "disabled"
	case pool.Paused != nil:
		return "paused: " + pool.Paused.Cause
	case pool.Upgrading:
		return "being upgraded"
	case pool.Fixed:
		return "enabled, fixed size"
	}
	return "enabled"
}
