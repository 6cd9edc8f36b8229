package holds

// Remedy is a kind of change that lifts a hold. Holds with the same one have the same cause.
type Remedy struct {
	// Title is followed by a name, as in "a budget for kube-system/metrics-server".
	Title string
	// One and Many give the cause after a count, as in "3 Jobs are running".
	One, Many string
	// Risk is what the change could cost. It is empty for waiting.
	Risk string
	// Loses is true if that is data or service.
	Loses bool
}

const restarts = " A change to the template restarts the pods."

// The remedies for each cause of a hold.
var (
	loosenBudget = &Remedy{
		Title: "room in budget ", One: "budget allows no disruption", Many: "budgets allow no disruption",
		Risk: "The workload has one pod fewer while that moves.",
	}
	exposeOnlyPod = &Remedy{
		Title: "room in budget ", One: "budget protects a workload's only pod", Many: "budgets protect a workload's only pod",
		Risk: "The autoscaler and node upgrades may then evict that pod too, and the workload is down until it is back.", Loses: true,
	}
	letUnreadyGo = &Remedy{
		Title: "room in budget ", One: "budget protects a pod that is not Ready", Many: "budgets protect a pod that is not Ready",
		Risk: "A pod that is only slow to start may be evicted, and starts again.",
	}
	awaitBudget = &Remedy{
		Title: "room in budget ", One: "budget is waiting for its pods", Many: "budgets are waiting for their pods",
	}
	askOperator = &Remedy{
		Title: "room in budget ", One: "budget is kept closed by an operator", Many: "budgets are kept closed by an operator",
	}
	narrowBudgets = &Remedy{
		Title: "a single budget for ", One: "workload has several budgets", Many: "workloads have several budgets",
		Risk: "Only the budget that remains protects the pods.",
	}
	addBudget = &Remedy{
		Title: "a budget for ", One: "system workload has no budget", Many: "system workloads have no budget",
		Risk: "The autoscaler may then evict its pods too, one at a time, and starts no replacement first.",
	}
	addStandby = &Remedy{
		Title: "a second replica of ", One: "Ebb has no standby", Many: "Ebbs have no standby",
	}
	giveUpData = &Remedy{
		Title: "giving up the local data of ", One: "workload keeps data on its node", Many: "workloads keep data on their nodes",
		Risk: "That data is lost with each move." + restarts + " That loses it too.", Loses: true,
	}
	moveVolume = &Remedy{
		Title: "moving volume ", One: "volume is stored on its node", Many: "volumes are stored on their nodes",
		Risk: "Deleting a claim deletes its data.",
	}
	unshareVolume = &Remedy{
		Title: "an end to sharing ", One: "one-node volume is shared by pods", Many: "one-node volumes are shared by pods",
	}
	addController = &Remedy{
		Title: "a controller for ", One: "pod has no controller", Many: "pods have no controller",
		Risk: "A pod that is only marked is gone for good once it is evicted.",
	}
	trustController = &Remedy{
		Title: "trusting the controller ", One: "controller is of an unknown kind", Many: "controllers are of an unknown kind",
		Risk: "If it does not replace an evicted pod, that pod is gone for good.",
	}
	unmarkPod = &Remedy{
		Title: "removing the marker from ", One: "workload is marked to stay", Many: "workloads are marked to stay",
		Risk: "Someone asked for these pods to be left alone.",
	}
	unmarkNamespace = &Remedy{
		Title: "including namespace ", One: "namespace is excluded", Many: "namespaces are excluded",
		Risk: "Someone asked for these pods to be left alone.",
	}
	unmarkNode = &Remedy{
		Title: "removing the marker from node ", One: "node is marked to stay", Many: "nodes are marked to stay",
		Risk: "Someone asked for this node to be kept.",
	}
	addAlias = &Remedy{
		Title: "an alias for the scheduler of ", One: "workload has another scheduler", Many: "workloads have another scheduler",
		Risk: "If that scheduler has rules of its own, a replacement may stay Pending.",
	}
	narrowTolerations = &Remedy{
		Title: "narrower tolerations for ", One: "workload tolerates a cordon", Many: "workloads tolerate a cordon",
		Risk: "Its pods can no longer run on a node whose taint is left out." + restarts,
	}
	finishRollout = &Remedy{
		Title: "finishing the rollout of ", One: "workload is rolling out", Many: "workloads are rolling out",
	}
	mendPods = &Remedy{
		Title: "mending the pods of ", One: "workload is short of Ready pods", Many: "workloads are short of Ready pods",
	}
	awaitJob = &Remedy{
		Title: "waiting for ", One: "job has not finished", Many: "jobs have not finished",
	}
	allowRequeue = &Remedy{
		Title: "accepting a wait in the queue for ", One: "workload was admitted by a queue", Many: "workloads were admitted by a queue",
		Risk: "A replacement waits in the queue for its turn." + restarts, Loses: true,
	}
	allowDowntime = &Remedy{
		Title: "accepting downtime for ", One: "workload would be down while its only pod moves", Many: "workloads would be down while their only pod moves",
		Risk: "It is down from each eviction until its replacement is Ready, and what it keeps on its node is lost." + restarts, Loses: true,
	}
	allowSurge = &Remedy{
		Title: "starting a replacement first for ", One: "workload is kept from starting its replacement first", Many: "workloads are kept from starting their replacements first",
	}
)
