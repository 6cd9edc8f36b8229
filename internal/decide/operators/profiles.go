package operators

// profiles are tried in order. docs/reference/operators.md lists them.
var profiles = []profile{
	{group: "ceph.rook.io", sign: rookSign, ways: ways{
		budget: "The budget of {owner} protects data: Rook lets a daemon go only while Ceph can spare it. " +
			"Wait for Ceph to be healthy, and to give up a storage node, take its OSDs out by Rook's procedure first.",
		template: "Set annotations, resources and placement for each kind of daemon in the spec of {owner}.",
		replicas: "Rook gives most daemons a Deployment of one replica each. Their number is in the spec of {owner}, such as mon.count and mgr.count.",
		storage: "The data of {owner} must stay until Ceph has copied it elsewhere. " +
			"Take the node's OSDs out by Rook's procedure and let its monitor fail over; storageClassDeviceSets on network volumes can move between nodes.",
	}},
	{sign: longhornDriverSign, ways: ways{
		budget: "This budget of {owner} protects data: it keeps a pod up that volumes in use depend on. " +
			"Have a second replica Ready on another node.",
		template: longhornTemplate,
		replicas: "Set the replica counts in the chart of {owner}, such as csi.attacherReplicaCount and csi.provisionerReplicaCount.",
		storage:  "These pods of {owner} store no volume's data, and use the node's disk to reach its driver. Longhorn sets their volumes itself.",
	}},
	// A Longhorn object such as an InstanceManager is nothing that a user knows, so it goes by a sign alone.
	{sign: longhornSign, ways: ways{
		budget: "The budget of {owner} protects data: it stays while the node has a volume attached or a volume's last healthy replica. " +
			"In Longhorn, disable scheduling on the node and request its eviction, or set node-drain-policy to block-for-eviction and cordon the node.",
		template: longhornTemplate,
		replicas: "The number of these pods is up to {owner}. For more copies of a volume's data, raise that volume's numberOfReplicas.",
		storage:  "In {owner}, disable scheduling on the node and request its eviction. Longhorn then rebuilds each replica elsewhere before it drops the one here.",
	}},
	{group: "postgresql.cnpg.io", kinds: []string{"Cluster"}, ways: ways{
		budget: "CloudNativePG keeps the primary of {owner} from eviction, and lets one replica go at a time. " +
			"Switch over to an instance on another node, which it does by itself when the primary's node is cordoned and spec.instances is 2 or more.",
		template: "Set spec.inheritedMetadata, spec.resources, spec.affinity or spec.topologySpreadConstraints in {owner}.",
		replicas: "Raise spec.instances in {owner}.",
		storage: "The volumes of {owner} come from its spec.storage. " +
			"To leave a local one, add an instance on another node, switch over if this is the primary, and let CloudNativePG retire the old instance.",
	}},
	{group: "acid.zalan.do", kinds: []string{"postgresql"}, sign: zalandoSign, ways: ways{
		budget: "Zalando's operator keeps the primary of {owner} from eviction. " +
			"Switch over with Patroni to a replica on another node, which needs a spec.numberOfInstances of 2 or more.",
		template: "Set spec.podAnnotations, spec.resources, spec.nodeAffinity or spec.tolerations in {owner}. Anti-affinity is in the operator's own configuration.",
		replicas: "Raise spec.numberOfInstances in {owner}, or spec.connectionPooler.numberOfInstances for its pooler.",
		storage: "The volumes of {owner} come from its spec.volume. " +
			"To leave a local one, have a replica in sync on another node and switch over to it with Patroni first.",
	}},
	// The pods' references name a StrimziPodSet, which is not the object to change.
	{sign: kafkaSign, ways: ways{
		budget: "Strimzi writes the budget of {owner}, and can move its pods without leaving a partition short of replicas. " +
			"Install Strimzi's Drain Cleaner, which turns an eviction into such a rolling restart, and drain the node.",
		template: "Set template.pod or resources for that component in {owner}, or in its KafkaNodePool.",
		replicas: "For more brokers or controllers, raise spec.replicas in a KafkaNodePool of {owner}. Its Entity Operator, Cruise Control and exporter run one replica each.",
		storage: "Use storage of type persistent-claim in the KafkaNodePools of {owner}. " +
			"To leave a local volume, move the broker's partitions away with a KafkaRebalance in remove-brokers mode first.",
	}},
	{sign: strimziSign, ways: ways{
		budget:   "Strimzi writes the budget from spec.template.podDisruptionBudget in {owner}, so that is where to allow a disruption.",
		template: "Set spec.template.pod or spec.resources in {owner}.",
		replicas: "Raise spec.replicas in {owner}.",
		storage:  "The state of {owner} is kept in Kafka. Any further volume comes from its spec.template.pod.",
	}},
	{group: "monitoring.coreos.com", kinds: []string{"Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"}, ways: ways{
		budget: "The Prometheus operator writes no budget for {owner}, so this one comes from its chart or manifests. " +
			"Raise spec.replicas above what the budget requires, or change the budget at that source.",
		template: "Set spec.podMetadata, spec.resources, spec.affinity or spec.topologySpreadConstraints in {owner}.",
		replicas: "Raise spec.replicas in {owner}.",
		storage:  "Set spec.storage.volumeClaimTemplate in {owner}, with a class of network volumes. Data already on the node is not copied over.",
	}},
	{group: "elasticsearch.k8s.elastic.co", kinds: []string{"Elasticsearch"}, sign: elasticsearchSign, ways: ways{
		budget: "By default ECK lets one pod of {owner} go at a time, while its health is green. " +
			"Bring it to green with more than one Elasticsearch node; the budget itself comes from spec.podDisruptionBudget.",
		template: "Set the podTemplate of that entry of spec.nodeSets in {owner}.",
		replicas: "Raise the count of that entry of spec.nodeSets in {owner}.",
		storage: "In {owner}, replace that entry of spec.nodeSets with one of a new name whose volumeClaimTemplates use network volumes. " +
			"ECK moves the shards before it removes the old pods.",
	}},
	{group: "kibana.k8s.elastic.co", kinds: []string{"Kibana"}, ways: ways{
		budget:   "Raise spec.count in {owner} above what the budget requires.",
		template: "Set spec.podTemplate in {owner}.",
		replicas: "Raise spec.count in {owner}.",
		storage:  "The state of {owner} is kept in Elasticsearch. Any further volume comes from its spec.podTemplate.",
	}},
	{sign: eksSign, ways: ways{
		budget:   "If EKS manages {owner}, it may undo an edit of the budget. Set the budget or the replica count in the add-on's configuration values, where its schema has them.",
		template: "If EKS manages {owner}, it may undo an edit. Use the add-on's configuration values, where its schema has the setting.",
		replicas: "If EKS manages {owner}, it may undo an edit. Set the replica count in the add-on's configuration values, where its schema has one.",
		storage:  "If EKS manages {owner}, it may undo an edit. Its volumes can change only as far as the add-on's configuration values allow.",
	}},
	{sign: addonManagerSign, ways: ways{
		budget:   "An edit of the budget is undone by {owner}. Use the provider's settings for the add-on, or keep a small pool for system pods.",
		template: "An edit of these pods is undone by {owner}. Use the provider's settings for the add-on, or keep a small pool for system pods.",
		replicas: "The number of replicas is up to {owner} or the add-on's own autoscaler. Use the provider's settings for the add-on, if it has any.",
		storage:  "The volumes of these pods are set by {owner}. Use the provider's settings for the add-on, or keep a small pool for system pods.",
	}},
}

const longhornTemplate = "These pods follow the settings of {owner}, such as taint-toleration, system-managed-components-node-selector and priority-class."

// generalWays claim nothing about an operator that Ebb does not know.
var generalWays = ways{
	budget:   "These pods are managed by {owner}, which may write their budget again and may need it to keep data safe. Look in its documentation for how to drain a node.",
	template: "These pods are managed by {owner}, which would undo an edit. Make the change in its own settings, if they offer it.",
	replicas: "The number of replicas is set by {owner}. Raise it in its own settings, if its documentation says that more can run.",
	storage:  "These volumes are managed by {owner}. Look in its documentation for how to use a persistent volume or to move the data.",
}
