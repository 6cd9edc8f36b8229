# Values to add to your own for the autoscaler's chart. Helm replaces a list whole,
# so copy in any initContainers, extraVolumes and extraVolumeMounts that you have.

# Leave cloudProvider as it is: the names of the Deployment and of its account depend on it.
extraArgs:
  cloud-provider: externalgrpc
  cloud-config: /etc/ebb/provider/cloud-config.yaml
  # The AWS provider ignores these when it looks for similar groups. Drop them if you pass balancing-label.
  balancing-ignore-label_ebb1: alpha.eksctl.io/instance-id
  balancing-ignore-label_ebb2: alpha.eksctl.io/nodegroup-name
  balancing-ignore-label_ebb3: eks.amazonaws.com/nodegroup
  balancing-ignore-label_ebb4: k8s.amazonaws.com/eniConfig
  balancing-ignore-label_ebb5: lifecycle
  balancing-ignore-label_ebb6: topology.ebs.csi.aws.com/zone
  balancing-ignore-label_ebb7: topology.k8s.aws/zone-id
  # Ebb gives this one to the nodes that it has emptied.
  balancing-ignore-label_ebb8: node.kubernetes.io/exclude-from-external-load-balancers

# Ebb's Service selects this.
additionalLabels:
  ebb.dev/runs: ebb

extraVolumes:
- name: provider
  configMap: {name: ebb-provider}
extraVolumeMounts:
- {name: provider, mountPath: /etc/ebb/provider, readOnly: true}

initContainers:
- name: ebb
  # The image that you have built.
  image: registry.example.com/ebb:0.2.0
  imagePullPolicy: IfNotPresent
  restartPolicy: Always
  args:
  - run
  - --namespace=kube-system
  - --grpc-address=127.0.0.1:8086
  - --metrics-address=:8089
  - --log-level=info
  - --webhook-service=ebb-webhook
  - --webhook-address=:9443
  - --backend=aws
  - --aws-cluster=prod
  - --aws-region=eu-west-1
  # Ebb now calls the cloud. If the autoscaler has its credentials in variables, add them here.
  env:
  - {name: GOMEMLIMIT, value: 1638MiB}
  ports:
  - {name: metrics, containerPort: 8089}
  - {name: webhook, containerPort: 9443}
  startupProbe:
    httpGet: {path: /healthz, port: metrics}
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 120
  readinessProbe:
    httpGet: {path: /readyz, port: metrics}
    periodSeconds: 5
    timeoutSeconds: 5
    failureThreshold: 6
  livenessProbe:
    httpGet: {path: /healthz, port: metrics}
    timeoutSeconds: 5
    failureThreshold: 6
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
