package nodes

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// What a guest sees of the host: one address, with two ports.
const (
	hostIP            = "10.0.2.100"
	hostAPIServerPort = 6443
	hostMetricsPort   = 4443
)

const gatewayPort = 3128

// emulationFlags have the kernel trust a clock that stalls, and skip the hardening that is dear to emulate.
// With random addresses, qemu would translate each library again for each process.
const emulationFlags = "nowatchdog no_timer_check tsc=reliable mitigations=off init_on_alloc=0 audit=0 apparmor=0 norandmaps"

// files are templates of a [machine], to be laid over the system.
//
//go:embed files
var files embed.FS

// machine is one of the two guests.
type machine struct {
	index     int
	mebibytes int
	images    []Image
	// uplink and peerLink are the options of those two networks that differ between the guests.
	uplink, peerLink string
}

func (m machine) Name() string       { return Pool.Nodes()[m.index] }
func (m machine) IP() string         { return fmt.Sprint("10.1.0.", m.index+1) }
func (m machine) PodRange() string   { return fmt.Sprintf("10.244.%d.0/24", m.index) }
func (m machine) ProviderID() string { return kwok.ProviderIDPrefix + m.Name() }
func (m machine) Peer() machine      { return machine{index: 1 - m.index} }
func (machine) Labels() string       { return kwok.PoolLabel + "=" + Pool.Name }
func (machine) ServiceRange() string { return rig.ServiceRange }
func (machine) GatewayPort() int     { return gatewayPort }
func (machine) SandboxImage() string { return GuestImage.Reference() }

// boot does not wait for the guest.
func (c *Cluster) boot(ctx context.Context, m machine, metricsServer string) error {
	disk := m.Name() + ".img"
	if err := c.writeDisk(ctx, m, disk); err != nil {
		return fmt.Errorf("making the disk of %s: %w", m.Name(), err)
	}
	// A forward to a port takes only one connection, so each gets a netcat.
	forward := func(port int, address string) string {
		return fmt.Sprintf(",guestfwd=tcp:%s:%d-cmd:./busybox nc %s", hostIP, port, strings.Replace(address, ":", " ", 1))
	}
	uplink := forward(hostAPIServerPort, strings.TrimPrefix(c.Config.Host, "https://")) + forward(hostMetricsPort, metricsServer) + m.uplink
	_, err := c.Launch(nil, m.Name(), qemu,
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-accel", "tcg", "-machine", "q35", "-m", fmt.Sprint(m.mebibytes),
		"-kernel", filepath.Join(c.parts.system, "vmlinuz"),
		"-append", "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 "+emulationFlags,
		// NVMe is the one disk that Debian's cloud kernel can read without a module.
		"-drive", "id=disk,if=none,format=raw,cache=unsafe,file="+disk, "-device", "nvme,drive=disk,serial=root",
		"-netdev", "socket,id=peer,"+m.peerLink,
		"-netdev", "user,id=host,restrict=on,ipv6=off"+uplink,
		"-device", "virtio-net-pci,netdev=host,romfile=",
		"-device", fmt.Sprintf("virtio-net-pci,netdev=peer,romfile=,mac=52:54:00:00:01:%02d", m.index),
	)
	return err
}

func (c *Cluster) writeDisk(ctx context.Context, m machine, disk string) (err error) {
	root := filepath.Join(c.dir, m.Name())
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	steps := commands{dir: c.dir}
	steps.run(ctx, "cp", "--archive", c.parts.system, root)
	steps.run(ctx, "install", c.parts.guest, filepath.Join(root, "usr/bin/guest"))
	for _, image := range m.images {
		steps.run(ctx, "install", "-D", "--target-directory="+filepath.Join(root, "images"), image.archive(c.dir))
	}
	if steps.err != nil {
		return steps.err
	}
	if err := errors.Join(m.writeFiles(root), c.writeKubeconfig(filepath.Join(root, "etc/kubernetes/kubeconfig"))); err != nil {
		return err
	}
	steps.run(ctx, mke2fs, "-t", "ext4", "-O", "^has_journal", "-d", root, disk, "4G")
	return steps.err
}

func (m machine) writeFiles(root string) error {
	return fs.WalkDir(files, "files", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(root, strings.TrimPrefix(name, "files"))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		file, err := template.ParseFS(files, name)
		if err != nil {
			return err
		}
		var content bytes.Buffer
		if err := file.Execute(&content, m); err != nil {
			return err
		}
		return os.WriteFile(target, content.Bytes(), 0o755)
	})
}

func (c *Cluster) writeKubeconfig(path string) error {
	config, err := clientcmd.LoadFromFile(c.Kubeconfig(rig.UserNode))
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = fmt.Sprintf("https://%s:%d", hostIP, hostAPIServerPort), rig.APIServiceIP
	}
	return clientcmd.WriteToFile(*config, path)
}
