package yandex

import (
	"regexp"
	"strings"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const (
	providerIDPrefix = "yandex://"
	// placeholderPrefix is for a machine that Compute has not created. Without
	// an ID, the autoscaler would not learn why.
	placeholderPrefix = "yandex-placeholder://"
)

// machine is one member of an instance group.
type machine struct {
	pools.Instance
	// managedID is the instance group's name for the member, and not Compute's.
	managedID string
	// outdated is true if the cloud is about to restart or replace the machine.
	outdated bool
}

func newMachine(member *instancegroup.ManagedInstance) machine {
	m := machine{managedID: member.GetId()}
	m.ID = providerIDPrefix + member.GetInstanceId()
	if member.GetInstanceId() == "" {
		m.ID = placeholderPrefix + member.GetId()
	}
	switch member.GetStatus() {
	case instancegroup.ManagedInstance_PREPARING_RESOURCES, instancegroup.ManagedInstance_CREATING_INSTANCE:
		m.Instance = kit.Placeholder(m.ID, launchError(member.GetStatusMessage()))
	case instancegroup.ManagedInstance_AWAITING_STARTUP_DURATION, instancegroup.ManagedInstance_CHECKING_HEALTH,
		instancegroup.ManagedInstance_OPENING_TRAFFIC, instancegroup.ManagedInstance_AWAITING_WARMUP_DURATION,
		instancegroup.ManagedInstance_RUNNING_ACTUAL:
		// The machine is up in all of these, and may have pods.
		m.State = pools.InstanceRunning
	case instancegroup.ManagedInstance_RUNNING_OUTDATED, instancegroup.ManagedInstance_UPDATING_INSTANCE:
		m.State, m.outdated = pools.InstanceRunning, true
	case instancegroup.ManagedInstance_DELETING_INSTANCE:
		m.State = pools.InstanceDeleting
	case instancegroup.ManagedInstance_DELETED:
		// A member also waits in this state between attempts to create it.
		m.State = pools.InstanceDeleting
		if m.Error = launchError(member.GetStatusMessage()); m.Error != nil {
			m.State = pools.InstanceCreating
		}
	default:
		// A machine that stops or starts may come back, so it counts as live.
		m.State = pools.InstanceUnknown
	}
	return m
}

// statusCode matches the gRPC code that opens the message of a failed launch.
var statusCode = regexp.MustCompile(`^\s*\[([A-Z_]+)\]`)

// launchError reads a status message, which is free text. The autoscaler deletes
// a machine that has an error, so text that is not plainly one is passed over.
func launchError(message string) *pools.InstanceError {
	const exhausted = "RESOURCE_EXHAUSTED"
	var code string
	if match := statusCode.FindStringSubmatch(message); match != nil && match[1] != "OK" {
		code = match[1]
	} else if strings.Contains(message, exhausted) {
		code = exhausted
	} else {
		return nil
	}
	return kit.LaunchError(code, message, code == exhausted)
}
