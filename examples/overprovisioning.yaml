# Spare room without the chart: kubectl apply -f overprovisioning.yaml
# docs/guides/overprovisioning.md says how to choose the size and the count.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: ebb-placeholder
# Below every real pod, and above the autoscaler's cutoff of -10, so that a Pending placeholder adds a node.
value: -1
preemptionPolicy: Never
description: Holds spare room, and gives way to any other pod.
---
# Optional: a pod with no class has priority 0 anyway. Leave this out if the cluster has a default class.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: ebb-default
value: 0
globalDefault: true
description: The priority of a pod that names no class.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ebb-placeholder
  namespace: kube-system
spec:
  # The count.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: ebb-placeholder
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ebb-placeholder
      annotations:
        # In kube-system it would otherwise hold its node.
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      priorityClassName: ebb-placeholder
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: pause
        image: registry.k8s.io/pause:3.10
        resources:
          # The size.
          requests: {cpu: "1", memory: 1Gi}
          limits: {cpu: "1", memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
