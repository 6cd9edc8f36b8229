package promises

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// localVolume is a bound volume that would be lost with a node.
type localVolume struct {
	hosts []string
	since Revision
}

func (j *judge) followVolume(volume *corev1.PersistentVolume, deleted bool) {
	_, known := j.localVolumes[volume.Name]
	switch {
	case deleted || volume.Status.Phase != corev1.VolumeBound:
		delete(j.localVolumes, volume.Name)
	case !known:
		j.localVolumes[volume.Name] = localVolume{hosts: hostsOf(volume), since: j.revision}
	}
}

func hostsOf(volume *corev1.PersistentVolume) (hosts []string) {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return nil
	}
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			if requirement.Key == corev1.LabelHostname {
				hosts = append(hosts, requirement.Values...)
			}
		}
	}
	return hosts
}

// checkVolumes excuses a volume that came after the claim, which a hand-over may cross.
func (j *judge) checkVolumes(c nodeChange) {
	if isNewClaim(c) {
		j.claimedAt[c.after.Name] = j.revision
	}
	if stepOf(c.after) != handedOver || stepOf(c.before) == handedOver {
		return
	}
	for name, volume := range j.localVolumes {
		if slices.Contains(volume.hosts, c.after.Labels[corev1.LabelHostname]) && volume.since < j.claimedAt[c.after.Name] {
			j.report(VolumesStay, "Ebb handed over node %s, which stores the bound volume %s", c.after.Name, name)
		}
	}
}
