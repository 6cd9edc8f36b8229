package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
)

func newWhyCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NODE",
		Short: "Explain one node: where each pod would go, or what refuses it",
		Long: `Explain one node: where each pod would go, or what refuses it. On a live cluster
it adds what Ebb has done to the node, and tells the story of one that has gone.`,
		Args:              oneArgument("the name of a node"),
		ValidArgsFunction: completeNodes(access),
	}
	return looking(cmd, access, func(l *look) error {
		explanation, err := l.why(cmd, strings.TrimPrefix(l.args[0], "node/"))
		if err != nil {
			return err
		}
		l.warnings = append(l.warnings, explanation.Warnings...)
		explanation.Warnings = l.warnings
		return l.printer().Explanation(explanation)
	})
}

func (l *look) why(cmd *cobra.Command, node string) (*ebbv1.Explanation, error) {
	if len(l.files) > 0 || node == "" {
		return explain.Why(l.view, node)
	}
	client, err := l.client(cmd)
	if err != nil {
		return nil, err
	}
	log, logErr := journal.Read(cmd.Context(), client, l.access.namespace, journal.Filter{Node: node})
	if l.view.Node(node) == nil {
		if logErr != nil {
			return nil, fmt.Errorf("there is no node %q, and its past is not known: %w", node, logErr)
		}
		return explain.Gone(node, log)
	}
	explanation, err := explain.Why(l.view, node)
	if err != nil {
		return nil, err
	}
	// The verdict does not rest on the log, so it takes no right to read that.
	if explanation.Actions = log.Actions; logErr != nil && !apierrors.IsForbidden(logErr) {
		explanation.Warnings = []string{logErr.Error()}
	}
	return explanation, nil
}
