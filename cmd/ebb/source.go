package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
)

// scope is the part of a cluster that a command needs. It misses no other.
type scope int

const (
	wholeCluster scope = iota
	// workloadsOnly accepts a dump that lacks what only a plan needs.
	workloadsOnly
	// configMapsOnly also spares a live cluster, and the user's rights, a list of every pod.
	configMapsOnly
)

// source is the cluster that a command looks at: the live one, or a dump.
type source struct {
	access *clusterAccess
	files  []string
	config string
	needs  scope
	// warnings are set by read.
	warnings []string
}

func (s *source) addFileFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "read a dump instead of the live cluster: a file, a folder, a support bundle or - (repeatable)")
}

func (s *source) addFlags(cmd *cobra.Command) {
	s.addFileFlag(cmd)
	cmd.Flags().StringVar(&s.config, "config", "", "settings file (default: those of the cluster's Ebb, if it has one)")
}

func (s *source) read(cmd *cobra.Command) (*cluster.Cluster, error) {
	c, err := s.readQuietly(cmd)
	warn(cmd, s.warnings)
	return c, err
}

func (s *source) readQuietly(cmd *cobra.Command) (*cluster.Cluster, error) {
	if len(s.files) > 0 {
		read := dump.Read
		if s.needs != wholeCluster {
			read = dump.ReadWorkloads
		}
		objects, err := read(s.files, cmd.InOrStdin())
		if err != nil {
			return nil, err
		}
		c := cluster.New(objects)
		if s.needs == wholeCluster {
			s.warnings = dump.Warnings(c)
		}
		return c, nil
	}
	client, err := s.client(cmd)
	if err != nil {
		return nil, err
	}
	if s.needs == configMapsOnly {
		configMaps, err := cluster.FetchConfigMaps(cmd.Context(), client, s.access.namespace, cluster.SettingsConfigMap, cluster.StateConfigMap, cluster.StatusConfigMap)
		if err != nil {
			return nil, fmt.Errorf("reading Ebb's ConfigMaps: %w", err)
		}
		return cluster.New(cluster.Objects{ConfigMaps: configMaps}), nil
	}
	objects, warnings, err := cluster.Fetch(cmd.Context(), client, s.access.namespace)
	if err != nil {
		return nil, err
	}
	s.warnings = warnings
	return cluster.New(objects), nil
}

func (s *source) client(cmd *cobra.Command) (kubernetes.Interface, error) {
	client, err := s.access.client(cmd.Name())
	if err != nil && cmd.Flags().Lookup("filename") != nil {
		err = errors.Join(err, errors.New("to read a dump instead, pass -f"))
	}
	return client, err
}

// givenSettings returns those of --config, or nil without it.
func (s *source) givenSettings() (*settings.Settings, error) {
	if s.config == "" {
		return nil, nil
	}
	return settings.Load(s.config)
}

func (s *source) input(cmd *cobra.Command) (decide.Input, error) {
	given, err := s.givenSettings()
	if err != nil {
		return decide.Input{}, err
	}
	c, err := s.read(cmd)
	if err != nil {
		return decide.Input{}, err
	}
	return decide.InputFrom(c, s.access.namespace, given, time.Now().UTC())
}

func (s *source) view(cmd *cobra.Command) (*decide.View, error) {
	input, err := s.input(cmd)
	if err != nil {
		return nil, err
	}
	warn(cmd, input.Warnings())
	s.warnings = append(s.warnings, input.Warnings()...)
	return decide.NewView(input), nil
}
