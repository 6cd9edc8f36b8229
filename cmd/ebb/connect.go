package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/ebb-autoscaler/ebb/internal/connect"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

const nodeDeletionFlag = "allow-node-deletion"

type connectOptions struct {
	connect.Options
	source                     *source
	mode                       *choice[connect.Mode]
	folder                     string
	install, allowNodeDeletion bool
}

func newConnectCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "connect",
		Short: "Work out how Ebb fits this cluster, and install it in dry run",
		Long: `Find the cluster's cloud and its autoscaler, say how Ebb would run there and why,
and write the chart's values, the least cloud policy and the lines for Terraform.
It changes nothing without --install, and never adds a second autoscaler.`,
		Example: `  ebb connect
  ebb connect --install --image registry.example.com/ebb:0.2.0`,
		Args: cobra.NoArgs,
	}
	o := &connectOptions{source: &source{access: access, needs: workloadsOnly}}
	o.source.addFileFlag(cmd)
	o.mode = addChoice(cmd, "mode", "", "beside the autoscaler, or in its place; auto is the sidecar only if that is scaled to zero", connect.Auto, connect.Companion, connect.Sidecar)
	flags := cmd.Flags()
	flags.StringVar(&o.folder, "dir", "ebb-connect", "folder for the files")
	flags.BoolVar(&o.install, "install", false, "install the chart with helm, in dry run")
	flags.StringVar(&o.Image, "image", "", "the image of Ebb that you have built")
	flags.StringVar(&o.Identity, "identity", "", "Ebb's IAM role ARN, Azure client ID or Google service account, if it has one yet")
	flags.BoolVar(&o.allowNodeDeletion, nodeDeletionFlag, false, "let Ebb delete the emptied machines of fixed-size pools (default: ask)")
	flags.StringVar(&o.ClusterName, "cluster-name", "", "the cloud's name for the cluster, if it is not found")
	flags.StringVar(&o.ResourceGroup, "resource-group", "", "an AKS cluster's resource group, if it is not found")
	flags.StringVar(&o.Location, "location", "", "the AWS region, or a GKE cluster's region or zone, if it is not found")
	cmd.MarkFlagsMutuallyExclusive("filename", "install")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.run(cmd) }
	return cmd
}

func (o *connectOptions) run(cmd *cobra.Command) error {
	setup, err := o.choose(cmd)
	if err != nil {
		return err
	}
	var helm *exec.Cmd
	if o.install {
		if helm, err = o.helmInstall(cmd, setup); err != nil {
			return err
		}
	}
	if setup.HasBackend() {
		setup.AllowNodeDeletion(o.allowNodeDeletion || !cmd.Flags().Changed(nodeDeletionFlag) && canAsk(cmd) &&
			agrees(cmd, "No autoscaler removes a node from a fixed-size pool. May Ebb delete the machines that it empties there?"))
	}
	files, err := setup.Files(o.install)
	if err == nil {
		err = files.Write(o.folder)
	}
	if err != nil {
		return err
	}
	warn(cmd, setup.Warnings)
	if o.install {
		helm.Stdin = bytes.NewReader(files[connect.ValuesFile])
		if output, err := helm.CombinedOutput(); err != nil {
			return fmt.Errorf("helm could not install the chart in %s: %w\n%s", o.folder, err, output)
		}
	}
	return render.Printer{Out: cmd.OutOrStdout(), Format: render.Table, Plugin: pluginOf(cmd)}.Connection(render.Connection{
		Setup: setup, Files: files, Folder: o.folder, Namespace: o.Namespace, HelmFlags: o.helmFlags(), IsInstalled: o.install,
	})
}

func (o *connectOptions) choose(cmd *cobra.Command) (*connect.Setup, error) {
	c, err := o.source.read(cmd)
	if err != nil {
		return nil, err
	}
	access := o.source.access
	if kubeconfig := access.kubeconfig(); len(o.source.files) == 0 && kubeconfig.Contexts[kubeconfig.CurrentContext] != nil && !overridesKubeconfig(cmd) {
		o.KubeconfigContext, o.KubeconfigCluster = kubeconfig.CurrentContext, kubeconfig.Contexts[kubeconfig.CurrentContext].Cluster
	}
	if given := *access.kubectl.KubeConfig; given != "" {
		if o.Kubeconfig, err = filepath.Abs(given); err != nil {
			return nil, err
		}
	}
	o.Mode, o.Namespace, o.Now, o.HasSetUpProvisioner = o.mode.value, access.namespace, time.Now(), connect.HasSetUpProvisioner(o.folder)
	return connect.Choose(c, o.Options)
}

// overridesKubeconfig is true if a flag such as --server says more than which context to use.
func overridesKubeconfig(cmd *cobra.Command) (overrides bool) {
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		overrides = overrides || flag.Changed && !slices.Contains([]string{"kubeconfig", "context", "namespace", "request-timeout"}, flag.Name)
	})
	return overrides
}

// canAsk is false in a script, which must not wait for an answer.
func canAsk(cmd *cobra.Command) bool {
	file, isFile := cmd.InOrStdin().(*os.File)
	return !isFile || term.IsTerminal(int(file.Fd()))
}

// helmFlags point helm at the cluster that was read, whatever its current context comes to be.
func (o *connectOptions) helmFlags() []string {
	flags := []string{"--namespace=" + o.Namespace}
	if o.Kubeconfig != "" {
		flags = append(flags, "--kubeconfig="+o.Kubeconfig)
	}
	if o.KubeconfigContext != "" {
		flags = append(flags, "--kube-context="+o.KubeconfigContext)
	}
	return flags
}

// helmInstall returns the command that installs in the cluster that was read. It fails where a release exists, which it must not overwrite.
func (o *connectOptions) helmInstall(cmd *cobra.Command, setup *connect.Setup) (*exec.Cmd, error) {
	if err := setup.CheckInstall(); err != nil {
		return nil, err
	}
	if overridesKubeconfig(cmd) {
		return nil, errors.New("helm is given only --kubeconfig and --context, so --install takes none of kubectl's other flags")
	}
	chart, err := filepath.Abs(filepath.Join(o.folder, connect.ChartFolder))
	if err != nil {
		return nil, err
	}
	args := append([]string{"install", "ebb", chart, "--values=-", "--create-namespace"}, o.helmFlags()...)
	helm := exec.CommandContext(cmd.Context(), "helm", args...) //nolint:gosec // The arguments are the operator's own, and reach no shell.
	if helm.Err != nil {
		return nil, fmt.Errorf("--install needs helm: %w", helm.Err)
	}
	return helm, nil
}
