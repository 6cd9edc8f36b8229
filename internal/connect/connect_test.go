package connect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/internal/connect"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

const (
	awsDiscovery = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod"
	googleGroup  = "https://www.googleapis.com/compute/v1/projects/shop/zones/europe-west1-b/instanceGroups/web"
)

// fixture is a cluster of one node, and what its operator passes.
type fixture struct {
	*ct.Builder
	t       *testing.T
	options connect.Options
}

func newFixture(t *testing.T, cloud ct.Cloud) *fixture {
	f := &fixture{Builder: &ct.Builder{}, t: t, options: connect.Options{Mode: connect.Auto, Namespace: "kube-system", Image: "example.com:5000/ebb:1"}}
	cloud.Host(f.Node("n1"))
	return f
}

func (f *fixture) runs(flags ...string) *corev1.Container {
	f.Deployments = append(f.Deployments, ct.Autoscaler(flags...))
	return &f.Deployments[len(f.Deployments)-1].Spec.Template.Spec.Containers[0]
}

func (f *fixture) cloudRunsOne() {
	f.ConfigMaps = append(f.ConfigMaps, &corev1.ConfigMap{ObjectMeta: ct.Meta("kube-system", cluster.AutoscalerStatusConfigMap)})
}

func (f *fixture) setup() *connect.Setup {
	f.t.Helper()
	setup, err := connect.Choose(f.Cluster(), f.options)
	require.NoError(f.t, err)
	return setup
}

func (f *fixture) files() connect.Files {
	f.t.Helper()
	files, err := f.setup().Files(false)
	require.NoError(f.t, err)
	return files
}

// said returns the choices and the warnings, a line each.
func (f *fixture) said() string {
	setup, lines := f.setup(), []string{}
	for _, choice := range setup.Choices {
		lines = append(lines, choice.Topic+": "+choice.Text)
	}
	return strings.Join(append(lines, setup.Warnings...), "\n")
}

// rendered passes the values through the copy of the chart that is written with them.
func (f *fixture) rendered() manifest.Manifest {
	f.t.Helper()
	folder, files := f.t.TempDir(), f.files()
	require.NoError(f.t, files.Write(folder))
	text, err := helmtest.New(f.t).Run(string(files[connect.ValuesFile]),
		"template", "ebb", filepath.Join(folder, connect.ChartFolder), "--namespace="+f.options.Namespace, "--kube-version=1.36.0", "--values=-")
	require.NoError(f.t, err)
	rendered, err := manifest.Parse(text)
	require.NoError(f.t, err)
	return rendered
}

func settingsIn(t *testing.T, rendered manifest.Manifest) *settings.Settings {
	t.Helper()
	parsed, err := settings.Parse("the chart's settings", []byte(manifest.Find[*corev1.ConfigMap](rendered, "ebb-settings").Data["settings.yaml"]))
	require.NoError(t, err)
	return parsed
}

func TestEachCloudGetsItsBackEnd(t *testing.T) {
	for name, tc := range map[string]struct {
		cloud   ct.Cloud
		arrange func(*fixture)
		want    []string
	}{
		"EKS, by the autoscaler's tags": {ct.EKS, func(f *fixture) { f.runs("--cloud-provider=aws", awsDiscovery) },
			[]string{"--backend=aws", "--aws-cluster=prod", "--aws-region=eu-west-1", "--aws-autoscaler-tags=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod"}},
		"EKS, by the kubeconfig": {ct.EKS, func(f *fixture) {
			f.options.KubeconfigCluster = "arn:aws:eks:eu-west-1:111122223333:cluster/shop"
			f.runs("--cloud-provider=aws", "--nodes=1:9:web")
		}, []string{"--aws-cluster=shop", "--aws-nodes=1:9:web"}},
		"EKS, by eksctl":    {ct.EKS, func(f *fixture) { f.options.KubeconfigCluster = "shop.eu-west-1.eksctl.io" }, []string{"--aws-cluster=shop"}},
		"EKS, with no name": {ct.EKS, func(*fixture) {}, []string{"--backend=none"}},
		"AKS":               {ct.AKS, (*fixture).cloudRunsOne, []string{"--backend=azure", "--azure-resource-group=shop-rg", "--azure-aks-cluster=prod", "--azure-subscription=" + ct.AzureSubscription}},
		"AKS, with underscores": {ct.AKS, func(f *fixture) {
			f.options.KubeconfigCluster = "my_prod"
			f.Nodes[0].Spec.ProviderID = strings.Replace(f.Nodes[0].Spec.ProviderID, "mc_shop-rg_prod", "mc_shop_rg_my_prod", 1)
		}, []string{"--azure-resource-group=shop_rg", "--azure-aks-cluster=my_prod"}},
		"AKS, with a node resource group of its own": {ct.AKS, func(f *fixture) {
			f.Nodes[0].Spec.ProviderID = strings.Replace(f.Nodes[0].Spec.ProviderID, "mc_shop-rg_prod_westeurope", "nodes", 1)
		}, []string{"--backend=none"}},
		"scale sets": {ct.AKS, func(f *fixture) {
			f.Nodes[0].Labels = nil
			f.runs("--cloud-provider=azure", "--node-group-auto-discovery=label:team=shop,min=1,max=9")
		}, []string{"--azure-resource-group=mc_shop-rg_prod_westeurope", "--azure-autoscaler-tags=team=shop,min=1,max=9"}},
		"GKE": {ct.GKE, func(f *fixture) {
			f.options.KubeconfigCluster = "gke_shop_europe-west1_prod"
			f.cloudRunsOne()
		}, []string{"--backend=gke", "--gke-project=shop", "--gke-location=europe-west1", "--gke-cluster=prod"}},
		"instance groups": {ct.GKE, func(f *fixture) {
			f.Nodes[0].Labels = nil
			f.runs("--cloud-provider=gce", "--nodes=1:9:"+googleGroup, "--node-group-auto-discovery=mig:namePrefix=batch,max=5")
		}, []string{"--gke-nodes=1:9:" + googleGroup, "--gke-name-prefix=0:5:batch", "--gke-location=europe-west1-b"}},
		"another cloud": {ct.Cloud{ProviderID: "hcloud://1"}, func(f *fixture) { f.runs("--cloud-provider=hetzner") }, []string{"--backend=none"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, tc.cloud)
			tc.arrange(f)
			rendered := f.rendered()

			ebb, _ := rendered.Container("ebb")
			assert.Subset(t, ebb.Args, tc.want)
			assert.Equal(t, "example.com:5000/ebb:1", ebb.Image)
			autoscaler, _ := rendered.Container("cluster-autoscaler")
			assert.Nil(t, autoscaler, "a second autoscaler")
			assert.True(t, settingsIn(t, rendered).DryRun)
		})
	}
}

func TestACompanionIsToldTheAutoscalersFlags(t *testing.T) {
	f := newFixture(t, ct.EKS)
	f.runs("--cloud-provider", "aws", awsDiscovery, "--namespace=autoscaling", "--scale_down_unneeded_time=$(PATIENCE)", "--balance-similar-node-groups",
		"--max-scale-down-parallelism=3", "--expendable-pods-priority-cutoff=-5", "--scan-interval=often").Env = []corev1.EnvVar{{Name: "PATIENCE", Value: "2m"}}
	rendered := f.rendered()

	want := settings.Default().AutoscalerProfile
	want.ScaleDownUnneededTime, want.BalanceSimilarNodeGroups, want.MaxEmptyBulkDelete = 2*time.Minute, true, 3
	assert.Equal(t, want, settingsIn(t, rendered).AutoscalerProfile)
	assert.EqualValues(t, -5, settingsIn(t, rendered).ExpendablePriorityCutoff)
	ebb, _ := rendered.Container("ebb")
	assert.Contains(t, ebb.Args, "--autoscaler-namespace=autoscaling")
	assert.Contains(t, f.said(), `the default of --scan-interval, because it cannot read the value "often"`)
}

func TestASidecarTakesTheAutoscalersPlaceOnlyOnceItHasStopped(t *testing.T) {
	f := newFixture(t, ct.EKS)
	f.options.Mode = connect.Sidecar
	f.runs("--cloud-provider=aws", awsDiscovery, "--expander=priority,least-waste", "--max-nodes-total=40", "--v=4", "--aws-use-static-instance-list", "--leader-elect=false")
	require.ErrorContains(t, f.setup().CheckInstall(), "kubectl -n kube-system scale deployment cluster-autoscaler --replicas=0")
	assert.Contains(t, string(f.files()["terraform.tfvars.json"]), "a second autoscaler", "an apply must be refused too")

	f.options.Mode, f.Deployments[0].Spec.Replicas = connect.Auto, new(int32(0))
	require.NoError(t, f.setup().CheckInstall())
	autoscaler, _ := f.rendered().Container("cluster-autoscaler")
	assert.Equal(t, ct.AutoscalerImage, autoscaler.Image)
	assert.Subset(t, autoscaler.Args, []string{"--cloud-provider=externalgrpc", "--expander=priority,least-waste", "--max-nodes-total=40", "--v=4"})
	assert.NotRegexp(t, "aws-use|leader-elect", strings.Join(autoscaler.Args, " "))
}

func TestWhatAStoppedAutoscalerLeavesBehindDoesNotKeepTheSidecarOut(t *testing.T) {
	f := newFixture(t, ct.EKS)
	f.runs("--cloud-provider=aws", awsDiscovery)
	f.options.Mode, f.options.Now, f.Deployments[0].Spec.Replicas = connect.Sidecar, ct.Now, new(int32(0))
	f.NodePool()
	f.cloudRunsOne()
	f.ConfigMaps[0].Data = map[string]string{"status": "time: 2026-03-02 11:00:00 +0000 UTC"}
	assert.Contains(t, f.said(), "Mode: sidecar")
	assert.Contains(t, f.said(), "eks-pod-identity-agent")
}

func TestWhatASidecarWouldLoseIsNamed(t *testing.T) {
	for loss, arrange := range map[string]func(*fixture){
		"its --cloud-config":            func(f *fixture) { f.runs("--cloud-provider=azure", "--cloud-config=/etc/azure.json") },
		"an expander of its own":        func(f *fixture) { f.runs("--cloud-provider=azure", "--expander=grpc,random") },
		"in another namespace":          func(f *fixture) { f.runs("--cloud-provider=azure", "--expander=priority", "--namespace=autoscaling") },
		"--cloud-provider=externalgrpc": func(f *fixture) { f.runs("--cloud-provider=externalgrpc") },
		"no release":                    func(f *fixture) { f.runs("--cloud-provider=azure").Image = "example.com/cluster-autoscaler:patched" },
		"several autoscalers":           func(f *fixture) { f.runs("--cloud-provider=azure"); f.runs("--cloud-provider=azure") },
		"--v comes from a variable":     func(f *fixture) { f.runs("--cloud-provider=azure", "--v=$(FROM_A_SECRET)") },
		"--scheduler-config-file names a file": func(f *fixture) {
			f.runs("--cloud-provider=azure", "--scheduler-config-file=/config/s.yaml").VolumeMounts = []corev1.VolumeMount{{MountPath: "/config"}}
		},
		"no VM pool": func(f *fixture) {
			f.runs("--cloud-provider=azure")
			f.Node("n2").Spec.ProviderID = "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/aks-vms-1"
		},
		"or availability set": func(f *fixture) { f.runs("--cloud-provider=azure", "--nodes=0:3:vms/Standard_D4s_v5") },
		"Deallocate mode": func(f *fixture) {
			f.runs("--cloud-provider=azure")
			f.Nodes[0].Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/shutdown"}}
		},
	} {
		f := newFixture(t, ct.AKS)
		f.options.Mode = connect.Sidecar
		arrange(f)
		assert.Regexp(t, "Mode: companion, because a sidecar would lose something: .*"+loss, f.said())
	}
}

func TestOnlyAClusterWithNoAutoscalerGetsAProvisioner(t *testing.T) {
	for name, tc := range map[string]struct {
		cloud   ct.Cloud
		arrange func(*fixture)
		want    bool
	}{
		"EKS":                    {ct.EKS, func(*fixture) {}, true},
		"AKS":                    {ct.AKS, func(*fixture) {}, true},
		"GKE":                    {ct.GKE, func(f *fixture) { f.options.Location = "europe-west1" }, false},
		"AKS's own":              {ct.AKS, (*fixture).cloudRunsOne, false},
		"the operator's own":     {ct.EKS, func(f *fixture) { f.runs("--cloud-provider=aws", awsDiscovery) }, false},
		"Karpenter":              {ct.EKS, func(f *fixture) { f.NodePool() }, false},
		"the one that it set up": {ct.EKS, func(f *fixture) { f.NodePool(); f.options.HasSetUpProvisioner = true }, true},
		"Karpenter, unused":      {ct.EKS, func(f *fixture) { *f.runs() = corev1.Container{Image: "public.ecr.aws/karpenter/controller:1.8.0"} }, false},
		"a third party's":        {ct.EKS, func(f *fixture) { *f.runs() = corev1.Container{Image: "example.com/spotinst/kubernetes-controller:2"} }, false},
		"another cluster's":      {ct.EKS, func(f *fixture) { f.runs("--cloud-provider=clusterapi", "--kubeconfig=/workload") }, true},
	} {
		f := newFixture(t, tc.cloud)
		f.options.ClusterName = "prod"
		tc.arrange(f)
		var variables struct {
			Provisioner bool `json:"set_up_provisioner"`
		}
		require.NoError(t, yaml.Unmarshal(f.files()["terraform.tfvars.json"], &variables), name)
		assert.Equal(t, tc.want, variables.Provisioner, name)
	}
}

func TestWithNoClusterAutoscalerManagedGroupsAreFixed(t *testing.T) {
	f := newFixture(t, ct.EKS)
	f.options.ClusterName = "prod"
	got := settingsIn(t, f.rendered())
	assert.True(t, got.Pool("general").Fixed)
	assert.True(t, got.Replacement.Enabled)
}

func TestRefusals(t *testing.T) {
	for cause, arrange := range map[string]func(*fixture){
		"has no nodes":                   func(f *fixture) { f.Nodes = nil },
		"default/ebb-0 runs Ebb already": func(f *fixture) { f.Pod("ebb-0", "1", "n1").Spec.Containers[0].Name = "ebb" },
		"Autopilot":                      func(f *fixture) { f.Nodes[0].Name = "gk3-prod-pool-1" },
		"is no image":                    func(f *fixture) { f.options.Image = "example.com/ebb latest" },
		"would add a second autoscaler":  func(f *fixture) { f.options.Mode = connect.Sidecar; f.cloudRunsOne() },
	} {
		f := newFixture(t, ct.GKE)
		arrange(f)
		_, err := connect.Choose(f.Cluster(), f.options)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAFinishedEbbHidesNoRunningOne(t *testing.T) {
	f := newFixture(t, ct.GKE)
	finished := f.Pod("ebb-0", "1", "n1")
	finished.Spec.Containers[0].Name, finished.Status.Phase = "ebb", corev1.PodFailed
	_, err := connect.Choose(f.Cluster(), f.options)
	require.NoError(t, err)

	f.Pod("ebb-1", "1", "n1").Spec.Containers[0].Name = "ebb"
	_, err = connect.Choose(f.Cluster(), f.options)
	assert.ErrorContains(t, err, "default/ebb-1 runs Ebb already")
}

func TestASecondRunReplacesTheFilesAndLosesNoEdit(t *testing.T) {
	folder := t.TempDir()
	values := filepath.Join(folder, "values.yaml")
	require.NoError(t, connect.Files{"values.yaml": []byte("first"), "chart/old.yaml": nil}.Write(folder))
	require.NoError(t, connect.Files{"values.yaml": []byte("second")}.Write(folder))
	assert.NoFileExists(t, filepath.Join(folder, "chart", "old.yaml"), "helm would render it")

	require.NoError(t, os.WriteFile(values, []byte("edited"), 0o600))
	require.ErrorContains(t, connect.Files{"new.txt": nil, "values.yaml": []byte("third")}.Write(folder), "values.yaml has been edited")
	kept, err := os.ReadFile(values)
	require.NoError(t, err)
	assert.Equal(t, "edited", string(kept))
	assert.NoFileExists(t, filepath.Join(folder, "new.txt"))
}
