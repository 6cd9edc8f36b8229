# One of each thing that a clone must cope with. Only n1 can go: its three
# pods fit on n2, and n2 and n3 are held.
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: old-n1
  labels: {eks.amazonaws.com/nodegroup: general, kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a}
  annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}
spec: {providerID: "aws:///a/i-n1"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  uid: old-n2
  labels: {eks.amazonaws.com/nodegroup: general, kubernetes.io/hostname: n2, topology.kubernetes.io/zone: a}
  annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}
spec: {providerID: "aws:///a/i-n2"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: n3
  uid: old-n3
  labels: {eks.amazonaws.com/nodegroup: general, kubernetes.io/hostname: n3, topology.kubernetes.io/zone: b}
  annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}
spec: {providerID: "aws:///b/i-n3"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: old-web
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      priorityClassName: important
      containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-5d9c
  namespace: shop
  uid: old-web-5d9c
  labels: {app: web, pod-template-hash: 5d9c}
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: old-web, controller: true}]
spec:
  replicas: 2
  selector: {matchLabels: {app: web, pod-template-hash: 5d9c}}
  template:
    metadata: {labels: {app: web, pod-template-hash: 5d9c}}
    spec:
      serviceAccountName: web
      priorityClassName: important
      containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d9c-a
  namespace: shop
  labels: {app: web, pod-template-hash: 5d9c}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: old-web-5d9c, controller: true}]
spec:
  nodeName: n1
  serviceAccountName: web
  priorityClassName: important
  priority: 1000
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d9c-b
  namespace: shop
  labels: {app: web, pod-template-hash: 5d9c}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: old-web-5d9c, controller: true}]
spec:
  nodeName: n3
  serviceAccountName: web
  priorityClassName: important
  priority: 1000
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
  uid: old-db
spec:
  replicas: 1
  serviceName: db
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
    spec:
      containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db, controller-revision-hash: db-old, statefulset.kubernetes.io/pod-name: db-0}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: old-db, controller: true}]
spec:
  nodeName: n1
  hostname: db-0
  subdomain: db
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-0
  namespace: shop
  uid: old-data-db-0
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec: {accessModes: [ReadWriteOnce], volumeName: disk, resources: {requests: {storage: 1Gi}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  claimRef: {namespace: shop, name: data-db-0, uid: old-data-db-0}
  csi: {driver: disk.example.com, volumeHandle: disk}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]
status: {phase: Bound}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: import
  namespace: shop
  uid: old-import
  ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: old-nightly, controller: true}]
spec:
  selector: {matchLabels: {batch.kubernetes.io/controller-uid: old-import}}
  template:
    metadata: {labels: {app: import, batch.kubernetes.io/controller-uid: old-import}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: import-x
  namespace: shop
  labels: {app: import, batch.kubernetes.io/controller-uid: old-import}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: import, uid: old-import, controller: true}]
spec:
  nodeName: n3
  restartPolicy: Never
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: finished
  namespace: shop
  labels: {app: finished}
spec:
  nodeName: n1
  restartPolicy: Never
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Succeeded, conditions: [{type: Ready, status: "False"}]}
---
# Its ReplicaSet and its classes are not in the dump.
apiVersion: v1
kind: Pod
metadata:
  name: orphan-7f6b-a
  namespace: shop
  labels: {app: orphan}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: orphan-7f6b, uid: old-orphan-7f6b, controller: true}]
spec:
  nodeName: n1
  priority: -1
  runtimeClassName: sandbox
  overhead: {cpu: 50m}
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 200m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: broken
  namespace: shop
  labels: {app: broken}
spec:
  nodeName: n2
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: custom
  namespace: shop
  labels: {app: custom}
  ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: custom, uid: old-custom, controller: true}]
spec:
  nodeName: n3
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: kube-system
  uid: old-agent
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: agent-n1
  namespace: kube-system
  labels: {app: agent, controller-revision-hash: old}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: old-agent, controller: true}]
spec:
  nodeName: n1
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: agent-n2
  namespace: kube-system
  labels: {app: agent, controller-revision-hash: old}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: old-agent, controller: true}]
spec:
  nodeName: n2
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: agent-n3
  namespace: kube-system
  labels: {app: agent, controller-revision-hash: old}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: old-agent, controller: true}]
spec:
  nodeName: n3
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# Its DaemonSet is not in the dump, and runs on this node only.
apiVersion: v1
kind: Pod
metadata:
  name: driver-n2
  namespace: kube-system
  labels: {app: driver}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: driver, uid: old-driver, controller: true}]
spec:
  nodeName: n2
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: proxy-n1
  namespace: kube-system
  labels: {app: proxy}
  annotations: {kubernetes.io/config.mirror: abc}
  ownerReferences: [{apiVersion: v1, kind: Node, name: n1, uid: old-n1, controller: true}]
spec:
  nodeName: n1
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
