package scratch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// podOf builds a pod from containers written as "[init|sidecar] NAME VOLUME:PATH[:ro][:mem][:sub=SUBPATH]...".
// Every volume is an emptyDir.
func podOf(containers ...string) *corev1.Pod {
	pod, seen := &corev1.Pod{}, map[string]bool{}
	for _, line := range containers {
		fields, list := strings.Fields(line), &pod.Spec.Containers
		var container corev1.Container
		if fields[0] == "sidecar" {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		if fields[0] == "sidecar" || fields[0] == "init" {
			fields, list = fields[1:], &pod.Spec.InitContainers
		}
		container.Name = fields[0]
		for _, field := range fields[1:] {
			mount, volume := mountOf(field)
			container.VolumeMounts = append(container.VolumeMounts, mount)
			if !seen[volume.Name] {
				seen[volume.Name] = true
				pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
			}
		}
		*list = append(*list, container)
	}
	return pod
}

func mountOf(field string) (corev1.VolumeMount, corev1.Volume) {
	parts := strings.Split(field, ":")
	mount, source := corev1.VolumeMount{Name: parts[0], MountPath: parts[1]}, &corev1.EmptyDirVolumeSource{}
	for _, option := range parts[2:] {
		switch option {
		case "ro":
			mount.ReadOnly = true
		case "mem":
			source.Medium = corev1.StorageMediumMemory
		default:
			mount.SubPath = strings.TrimPrefix(option, "sub=")
		}
	}
	return mount, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: source}}
}

// dataMounts lists what holds the pod, with spaces between.
func dataMounts(pod *corev1.Pod, paths []Path) string {
	var found []string
	for i := range pod.Spec.Volumes {
		if at := DataMount(pod, &pod.Spec.Volumes[i], paths); at != "" {
			found = append(found, at)
		}
	}
	return strings.Join(found, " ")
}

func TestPathDecides(t *testing.T) {
	for _, c := range []struct{ name, option, scratch, data string }{
		{
			name: "disk",
			scratch: `/tmp /tmp/ //tmp/. tmp /data/../tmp /var/tmp /app/tmp /tmp/dashboards /tmp/k8s-webhook-server/serving-certs
				/tmp/wallet /tmp/db-certs /data/tmp /var/lib/nginx/tmp /dev/shm
				/cache /var/cache/nginx /home/app/.cache /.cache/pip /npm-cache /data/cache
				/run /var/run/x /var/run/postgresql /run/mysqld /var/run/datadog /csi /var/lib/csi/sockets/pluginproxy/ /var/lib/kubelet/plugins/ebs.csi.aws.com/
				/var/log /var/log/app /app/logs /app/log /var/log/mongodb /usr/share/elasticsearch/logs
				/opt/bitnami/kafka/logs /opt/bitnami/mariadb/conf`,
			data: `/ /data /work /shared /home/jovyan /prometheus /tmpfiles /tmp-old /runner /catalog /app/run /tmp/../data /tmp/..
				/tmp/kafka-logs /tmp/kafka-logs/ /tmp/./kafka-logs /tmp/kafka-logs/0 /tmp/KafkaLogs /tmp/kraft-combined-logs
				/tmp/zookeeper /tmp/data /tmp/data1 /tmp/loki /tmp/hadoop-root /tmp/pgdata /tmp/rocksdb /tmp/app.db /tmp/postgres
				/tmp/wal /tmp/db /tmp/uploads /tmp/job/checkpoints /tmp/tmp/data /tmp/config-data /var/cache/app/db /data-cache
				/var/lib/kafka/logs /var/lib/unheard-of/log /opt/kafka/logs /data/logs /var/log/kafka-logs /var/log/kafka
				/var/log/fluentd-buffers /var/log/mysql/binlog /var/run/etcd /run/postgresql/data
				/opt/bitnami/redis /opt/bitnami/redis/data /bitnami/postgresql`,
		},
		{
			name: "memory", option: ":mem",
			scratch: `/tmp /dev/shm /work /shared /etc/prometheus/config_out /etc/redis /secrets/db /db-creds /mnt/secrets-store
				/var/run/postgresql /data/cache`,
			data: `/data /data/0 /prometheus /alertmanager /var/lib/postgresql/data /var/lib/mysql /var/lib/grafana /tmp/kafka-logs /etc/app/data`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			for at := range strings.FieldsSeq(c.scratch) {
				assert.Empty(t, dataMounts(podOf("app data:"+at+c.option), DefaultPaths()))
			}
			for at := range strings.FieldsSeq(c.data) {
				assert.Equal(t, at, dataMounts(podOf("app tmp:"+at+c.option), DefaultPaths()))
			}
		})
	}
}

func TestWhoWrites(t *testing.T) {
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want string
	}{
		"only an init container":      {podOf("init fetch v:/data", "app v:/data:ro"), ""},
		"an init container's path":    {podOf("init fetch v:/data", "app v:/tmp"), ""},
		"init and application":        {podOf("init fetch v:/tmp", "app v:/data"), "/data"},
		"a native sidecar":            {podOf("sidecar sync v:/data", "app v:/data:ro"), "/data"},
		"a reader":                    {podOf("app v:/var/log/app", "shipper v:/input:ro"), ""},
		"a second writer":             {podOf("app v:/tmp", "other v:/work v:/data"), "/work"},
		"subPaths, all scratch":       {podOf("app v:/tmp:sub=a v:/run:sub=b"), ""},
		"subPaths, one data":          {podOf("app v:/tmp:sub=a v:/data:sub=b"), "/data"},
		"memory that init fills":      {podOf("init fetch v:/data:mem", "app v:/data:ro"), ""},
		"a mount with no path":        {podOf("app v:"), "/"},
		"data shared with a proxy":    {podOf("app v:/data", "istio-proxy v:/data"), "/data"},
		"data given to a proxy alone": {podOf("app", "istio-proxy v:/data"), "/data"},
		"a mesh's name with no mesh":  {podOf("app istio-data:/var/lib/istio/data"), "/var/lib/istio/data"},
		"data in a mesh's volume":     {podOf("app istio-data:/data", "istio-proxy istio-data:/var/lib/istio/data"), "/data"},
	} {
		assert.Equal(t, c.want, dataMounts(c.pod, DefaultPaths()), name)
	}
}

func TestUnmountedVolumeIsScratch(t *testing.T) {
	_, volume := mountOf("unused:")
	assert.Empty(t, DataMount(podOf("app v:/data"), &volume, nil))
}

func TestWindowsPaths(t *testing.T) {
	for at, want := range map[string]string{`C:\tmp`: "", `C:\tmp\data`: `C:\tmp\data`} {
		pod := podOf("app v:")
		pod.Spec.Containers[0].VolumeMounts[0].MountPath = at
		assert.Equal(t, want, dataMounts(pod, DefaultPaths()))
	}
}

func BenchmarkDataMount(b *testing.B) {
	pod, paths := podOf("app tmp:/tmp logs:/var/log/app data:/var/lib/app", "sidecar "+istioProxy), DefaultPaths()
	b.ReportAllocs()
	for b.Loop() {
		for i := range pod.Spec.Volumes {
			DataMount(pod, &pod.Spec.Volumes[i], paths)
		}
	}
}
