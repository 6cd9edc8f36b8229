# Redact must drop every value that says PRIVATE, and keep every one that says KEPT.
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {zone: KEPT-label}
  annotations:
    example.com/owner: PRIVATE
    ebb.dev/claim: KEPT-claim
    cluster-autoscaler.kubernetes.io/scale-down-disabled: KEPT-disabled
    coral.zoorik.com/removal-disabled: KEPT-coral
    weave.works/kured-reboot-in-progress: KEPT-kured
    cluster.x-k8s.io/owner-name: KEPT-machine-set
    kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason: KEPT-upgrade
spec: {podCIDR: PRIVATE, taints: [{key: KEPT-taint, effect: NoSchedule}]}
status:
  addresses: [{type: ExternalIP, address: PRIVATE}]
  conditions: [{type: Ready, status: "True", reason: KEPT-reason, message: PRIVATE}]
  nodeInfo: {kubeletVersion: KEPT-version, machineID: PRIVATE}
  images: [{names: [PRIVATE]}]
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: &metadata
    name: web
    annotations:
      example.com/token: PRIVATE
      karpenter.sh/do-not-disrupt: KEPT-karpenter
      kubernetes.io/config.mirror: KEPT-mirror
      deployment.kubernetes.io/revision: KEPT-revision
  spec: &spec
    serviceAccountName: PRIVATE
    imagePullSecrets: [{name: PRIVATE}]
    hostAliases: [{ip: PRIVATE}]
    nodeSelector: {pool: KEPT-selector}
    tolerations: [{key: KEPT-toleration}]
    topologySpreadConstraints: [{topologyKey: KEPT-spread}]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: KEPT-affinity}]}}
    schedulerName: KEPT-scheduler
    resourceClaims: [{name: gpu, resourceClaimName: KEPT-device}]
    containers: &containers
    - name: main
      command: [PRIVATE]
      args: [PRIVATE, --default-params, '{"linear": {"preventSinglePointFailure": true}, "x": "PRIVATE"}', PRIVATE]
      env: [{name: PRIVATE, value: PRIVATE}]
      envFrom: [{secretRef: {name: PRIVATE}}]
      ports: [{name: KEPT-port, hostPort: 80}]
      resources: {requests: {example.com/KEPT-resource: 1}}
      volumeMounts: [{name: data, mountPath: PRIVATE}]
      readinessProbe: {httpGet: {path: PRIVATE, httpHeaders: [{name: a, value: PRIVATE}]}}
      livenessProbe: {exec: {command: [PRIVATE]}}
      lifecycle: {preStop: {exec: {command: [PRIVATE]}}}
    initContainers: *containers
    ephemeralContainers: *containers
    volumes:
    - {name: a, secret: {secretName: PRIVATE}}
    - {name: b, csi: {driver: KEPT-inline-driver, volumeAttributes: {a: PRIVATE}, nodePublishSecretRef: {name: PRIVATE}}}
    - {name: c, flexVolume: {options: {password: PRIVATE}}}
    - {name: d, gitRepo: {repository: PRIVATE}}
    - {name: e, hostPath: {path: KEPT-host-path}}
    - {name: f, emptyDir: {medium: KEPT-medium}}
    - {name: g, persistentVolumeClaim: {claimName: KEPT-claim-name}}
    - {name: h, ephemeral: {volumeClaimTemplate: {metadata: *metadata, spec: {storageClassName: KEPT-class}}}}
    - {name: i, iscsi: {iqn: KEPT-iqn, secretRef: {name: PRIVATE}}}
    - {name: j, rbd: {image: KEPT-rbd, keyring: PRIVATE}}
    - {name: k, azureFile: {shareName: KEPT-share, secretName: PRIVATE}}
    - {name: l, cinder: {volumeID: KEPT-cinder, secretRef: {name: PRIVATE}}}
  status:
    message: PRIVATE
    podIP: PRIVATE
    nominatedNodeName: KEPT-nominated
    conditions: [{type: Ready, message: PRIVATE}]
    containerStatuses:
    - name: main
      allocatedResources: {example.com/KEPT-allocated: 1}
      state: {waiting: {reason: KEPT-waiting, message: PRIVATE}}
      lastState: {terminated: {reason: KEPT-ended, message: PRIVATE}}
- {apiVersion: apps/v1, kind: Deployment, metadata: *metadata, spec: {template: &template {metadata: *metadata, spec: *spec}}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: *metadata, spec: {template: *template}, status: {conditions: [{message: PRIVATE}]}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: *metadata, spec: {template: *template, volumeClaimTemplates: [{metadata: *metadata}]}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: *metadata, spec: {template: *template}}
- {apiVersion: batch/v1, kind: Job, metadata: *metadata, spec: {template: *template}}
- {apiVersion: v1, kind: ReplicationController, metadata: *metadata, spec: {template: *template}}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: data
  annotations: {pv.kubernetes.io/migrated-to: KEPT-migrated, volume.beta.kubernetes.io/mount-options: PRIVATE}
spec:
  mountOptions: [PRIVATE]
  csi: {driver: KEPT-driver, volumeHandle: KEPT-handle, volumeAttributes: {a: PRIVATE}, nodeStageSecretRef: {name: PRIVATE}}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: KEPT-zone, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  annotations: {pv.kubernetes.io/bind-completed: KEPT-bound, volume.kubernetes.io/selected-node: KEPT-selected}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: KEPT-provisioner
parameters: {key: PRIVATE}
mountOptions: [PRIVATE]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1, annotations: {storage.alpha.kubernetes.io/migrated-plugins: KEPT-plugins}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: data}
spec: {attacher: KEPT-attacher, source: {inlineVolumeSpec: {csi: {volumeAttributes: {a: PRIVATE}}}}}
status: {attachmentMetadata: {a: PRIVATE}, attachError: {message: PRIVATE}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu}
spec: {devices: {requests: [{name: KEPT-request}], config: &config [{opaque: {parameters: {a: PRIVATE}}}]}}
status:
  allocation: {devices: {results: [{device: KEPT-result}], config: *config}}
  devices: [{data: {a: PRIVATE}}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {config: [{opaque: {parameters: {a: PRIVATE}}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ebb-state, namespace: kube-system}
data: {state.json: KEPT-state, notes: PRIVATE}
