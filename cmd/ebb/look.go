package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

// look is what a read-only command has to work with.
type look struct {
	*source
	view   *decide.View
	output func() render.Printer
	args   []string
}

// printer ends a table with the warnings so far.
func (l *look) printer() render.Printer {
	printer := l.output()
	printer.Warnings = l.warnings
	return printer
}

// looking completes a command that reads a cluster and prints an answer.
func looking(cmd *cobra.Command, access *clusterAccess, answer func(*look) error, formats ...render.Format) *cobra.Command {
	from := &source{access: access}
	from.addFlags(cmd)
	printer := addOutputFlag(cmd, formats...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		view, err := from.view(cmd)
		if err != nil {
			return err
		}
		limitGarbage()
		return answer(&look{from, view, printer, args})
	}
	return cmd
}

func newPlanCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show which nodes can go, and what keeps the rest",
		Long: `Show which nodes can go, and what keeps the rest. The table has the outcome, the
first ten steps, the nodes that stay by cause, and the best three fixes. With
-o wide it has every node's reasons. The command only reads, and exits 0
whatever the verdicts.`,
		Example: `  ebb plan
  ebb plan -f dump.json --config settings.yaml -o json
  ebb plan --with-sizes --prometheus http://localhost:9090`,
		Args: cobra.NoArgs,
	}
	withSizes := cmd.Flags().Bool("with-sizes", false, "plan as if every pod had its recommended size, and say how many more nodes that frees")
	used := addUsageFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !*withSizes && *used != (usageFlags{}) {
			return errors.New("the --prometheus flags have no use without --with-sizes")
		}
		return nil
	}
	return looking(cmd, access, func(l *look) error {
		l.warnOfOverlay(cmd)
		makePlan := explain.Plan
		if *withSizes {
			sizes, err := used.recommend(cmd, l.source, l.view.Input)
			if err != nil {
				return err
			}
			l.warnings = append(l.warnings, sizes.Warnings...)
			makePlan = func(v *decide.View) (*ebbv1.Plan, error) { return explain.PlanWithSizes(v, sizes.Targets) }
		}
		plan, err := makePlan(l.view)
		if err != nil {
			return err
		}
		plan.Warnings = l.warnings
		return l.printer().Plan(plan)
	}, render.Wide)
}

func newFixesCommand(access *clusterAccess) *cobra.Command {
	return looking(&cobra.Command{
		Use:   "fixes",
		Short: "Show what would lift each hold, with what it frees and what it risks",
		Long: `Show the holds by cause, each with its fix. With -o yaml or -o json, print the
PodDisruptionBudgets and patches as Kubernetes objects. It changes nothing in the
cluster.`,
		Example: `  ebb fixes
  ebb fixes -o yaml > fixes.yaml`,
		Args: cobra.NoArgs,
	}, access, func(l *look) error {
		summary, manifests, err := explain.Fixes(l.view)
		if err != nil {
			return err
		}
		return l.printer().Fixes(summary, manifests)
	}, render.Wide)
}

// warnOfOverlay explains a plan that the settings file alone would not give.
func (l *look) warnOfOverlay(cmd *cobra.Command) {
	for _, o := range l.view.Overrides() {
		if _, overlaid := l.view.State.Settings[o.Key]; overlaid && o.Value != o.File {
			warning := fmt.Sprintf("%s is %s, and not the file's %s, until: %s", o.Key, o.Value, o.File, text.Command("ebb", "overrides", "clear", string(o.Key)))
			l.warnings = append(l.warnings, warning)
			warn(cmd, []string{warning})
		}
	}
}

func newConstraintsCommand(access *clusterAccess) *cobra.Command {
	return looking(&cobra.Command{
		Use:   "constraints",
		Short: "List the set-ups that make removing nodes risky or impossible",
		Args:  cobra.NoArgs,
	}, access, func(l *look) error {
		found := report.Constraints(l.view)
		found.Warnings = l.warnings
		return l.printer().Constraints(found)
	})
}

func newStatusCommand(access *clusterAccess) *cobra.Command {
	return looking(&cobra.Command{
		Use:   "status",
		Short: "Show the sidecar's health, the pools and the drains",
		Args:  cobra.NoArgs,
	}, access, func(l *look) error {
		published, err := state.ReadStatus(l.view.Cluster.ConfigMap(access.namespace, cluster.StatusConfigMap))
		if err != nil {
			return err
		}
		status := report.Status(l.view, published)
		if status.Postponed, err = explain.Postponed(l.view); err != nil {
			l.warnings = append(l.warnings, "what Ebb will do next is not known: "+err.Error())
		}
		status.Warnings = l.warnings
		return l.printer().Status(status)
	})
}

func newSnapshotCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Write a dump of the cluster that is safe to share",
		Long: `Write a dump that gives the same plan as the cluster, without environment
values, commands or other tools' annotations. Names and labels stay.`,
		Example: "  ebb snapshot > dump.json",
		Args:    cobra.NoArgs,
	}
	from := &source{access: access}
	from.addFileFlag(cmd)
	format := addChoice(cmd, "output", "o", "output format", dump.JSON, dump.YAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := from.read(cmd)
		if err != nil {
			return err
		}
		return dump.Write(cmd.OutOrStdout(), dump.Redact(c.Objects, access.namespace), format.value)
	}
	return cmd
}
