package gke

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30

	localSSDSize = 375 * gib
)

// image is a node's operating system. What it keeps for itself follows the estimates of the
// autoscaler's own provider, so that a pod which starts a machine there starts one here.
type image struct{ os, distribution, arch string }

func (i image) isUbuntu() bool { return strings.HasPrefix(i.distribution, "ubuntu") }

// memory returns what a node reports of its machine's memory.
func (i image) memory(physical int64) int64 {
	if i.os == "windows" {
		return physical
	}
	kernel := physical/64 + 16*mib + min(int64(0.00175*float64(physical)), 248*mib)
	if physical > 3*gib {
		kernel += 64 * mib // Bounce buffers for devices with 32-bit addresses.
	}
	if physical <= 8*gib {
		kernel += 8 * mib
	}
	if i.isUbuntu() {
		kernel += 4 * mib
	} else if i.arch == "arm64" {
		kernel = int64(0.9971 * float64(kernel))
	}
	return physical - kernel
}

// bootDisk returns the ephemeral storage that a boot disk gives.
func (i image) bootDisk(size int64) int64 {
	share, partitions := 0.015635, 4.148*gib
	switch {
	case i.os == "windows":
		return max(size-127*mib, 0)
	case i.isUbuntu():
		share, partitions = 0.03083, 0.171*gib
	case i.arch == "arm64":
		partitions += 64 * mib
	}
	margin := min(size/1000, 100*mib)
	return max(size-int64(share*float64(size)+partitions)-margin, 0)
}

// localSSDs returns the ephemeral storage that so many local SSDs give. Their
// file system grows with each disk up to eight, and is leaner from there on.
func localSSDs(count int64) int64 {
	fileSystem := 1_100_000 + 6_320_000*count
	if count > 8 {
		fileSystem = 3_310_000 * max(count, 16)
	}
	return count*localSSDSize - fileSystem*kib
}

// addEvictionMargins adds what the kubelet keeps free to what it reserves. A threshold that cannot be read has its default.
func addEvictionMargins(reserved corev1.ResourceList, thresholds map[string]string, storage int64) {
	memory := cmp.Or(quantities(thresholds)["memory.available"], *resource.NewQuantity(100*mib, resource.BinarySI))
	memory.Add(reserved[corev1.ResourceMemory])

	text, isShare := strings.CutSuffix(thresholds["nodefs.available"], "%")
	percent, err := strconv.ParseFloat(text, 64)
	if !isShare || err != nil || math.IsNaN(percent) || percent < 0 || percent > 100 {
		percent = 10
	}
	disk := resource.NewQuantity(int64(percent/100*float64(storage)), resource.BinarySI)
	disk.Add(reserved[corev1.ResourceEphemeralStorage])

	reserved[corev1.ResourceMemory], reserved[corev1.ResourceEphemeralStorage] = memory, *disk
}
