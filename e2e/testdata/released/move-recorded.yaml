# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"TXFLR7TFTBMNH3HV7VBNF3IYDB","last":18,"writers":[{"id":"4RRTALYCT4CT4CLPXBEWOODN7B","last":3},{"id":"N54K4ETAR2MT7MZ2YHWDFM4MRT","last":1},{"id":"E4OHFSXWKR2HAY6BQUHM7LE3NI","last":1},{"id":"SRYTXAXRHD2CUX6NN23ELRD76K","last":1},{"id":"J5MCM2F2OSAZPDD6OEINS6UJGL","last":12}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:47:19.898535214Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:47:20.188425335Z","kind":"Leading","message":"ebb_v7iasj
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:47:21.918811229Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:47:24.445841481Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:47:24.741015479Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:47:25.078805063Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:47:25.167344305Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:47:24.596026406Z","kind":"Leading","message":"ebb_gr4qgq
      is now the one that acts.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:47:24.711514992Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:47:25.805125862Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:47:26.354133076Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:47:26.390661403Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:47:26.459559065Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:47:26.660577231Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:47:26.676104023Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:47:28.744997754Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:47:29.349999157Z","kind":"ReplacementStarted","node":"general-1","pod":"default/solo-0","pool":"general","message":"It
      is the only replica, so it keeps serving until its replacement is Ready.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:47:29.785250438Z","kind":"Evicted","node":"general-1","pod":"default/solo-0","pool":"general","message":"Evicted.
      Its replacement solo-placed-b45qp is Ready on node general-0.","count":1}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-events
- data:
    state.json: |-
      {
        "version": 1,
        "settings": {
          "nodeOptimization.waitBeforeRemoving": "0s"
        },
        "deleteFixedPoolNodes": true,
        "pools": {
          "general": {
            "enabled": true,
            "lowering": {
              "backendOriginal": 3,
              "configured": 0,
              "reported": 2,
              "floor": 2,
              "requested": 2,
              "requestedAt": "2026-12-30T07:47:26.372134017Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:47:26.657916182Z"
          }
        },
        "webhookRegistered": true,
        "steering": {
          "ticket": {
            "replaces": "5e5a214e-f7cf-4445-93cc-c261e1dbb33b",
            "owner": {
              "group": "apps",
              "kind": "ReplicaSet",
              "namespace": "default",
              "name": "pair-placed"
            },
            "to": "general-0",
            "expires": "2026-12-30T07:57:29.79387736Z"
          }
        }
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:47:26.709611257Z","leader":"ebb_gr4qgq","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"6Z4KUSQKE3FYKQPJ5SILW4AF6N","last":2,"writers":[{"id":"JQCC37YZQO3YTZTNK6PDWDD3YU","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:47:26.636633922Z","first":"2026-12-30T07:47:26.636633922Z","count":1,"slowest":"356.417µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_gr4qgq"}},{"n":2,"entry":{"time":"2026-12-30T07:47:26.637588498Z","first":"2026-12-30T07:47:26.637588498Z","count":1,"slowest":"22.88516ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_gr4qgq"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4RQzWsTQRT//XZ2NyZEKHiw4NWrHj2IFHSLl0YJVPFQehiasR26uxN2JpWcjN9V63f/Nv+a0iezKUkKBQ8zPN77fb13Xf4kTOQUlBnw4LViIjMwo9oyU8pbUBXD55SPYP7EVK6ZtnW6ZcuS8hNMt42pmQK4I28Ul7yE11645rB0ekR5D3YLVwdta9OwD+CevFPkZYhi96mujB/rPcM+oks9aovYvqB9UGTuTWONb6MoZtulC57yHcwHOhgfmIKdoW6C1SUTALfkW0L2d3YnXu+bu750gREvx0AhnxSZ+rZ3HHfPHttmLpIO9LzoFO7INGYUlecX+QKmQ6MP293vy2dFdg+sD26/0RXjWDEfuFcXcfLCTerg2QM7hW7m8U8A3JCvCZnt7No6UE4Q9W7LjxhpceSEycNA+Q1mA3NkyojBmvzKyPSZrUwcAee8KadQJDsj81JPykA1dCPmut47cA2YVtrWoCLaB579tfU6Vgm9TTMu3bQydWA61nbJIlv4Wvuvs0eec4PMsCLTzpYI8GxjhiVgBblIeMnQu9ItYl5luPlfw0dXGf4LAAD//3ZaVxTmAgAA
  data:
    version: "1"
  metadata:
    name: ebb-usage-0
minimum: 2
nodes:
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      ebb.dev/pool: general
      kubernetes.io/hostname: general-0
      kubernetes.io/os: linux
    name: general-0
  spec:
    providerID: kwok://general-0
- metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"Draining","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:47:28.728514674Z","since":"2026-12-30T07:47:29.79387736Z","destinations":["general-0"],"planned":{"default/pair-0":"general-0","default/pair-1":"general-0","default/solo-0":"general-0"},"moving":{"namespace":"default","name":"pair-0","uid":"5e5a214e-f7cf-4445-93cc-c261e1dbb33b","owner":{"group":"apps","kind":"ReplicaSet","namespace":"default","name":"pair-placed"},"bound":2},"added":{"scaleDownDisabled":true}}'
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      ebb.dev/pool: general
      kubernetes.io/hostname: general-1
      kubernetes.io/os: linux
    name: general-1
  spec:
    providerID: kwok://general-1
    taints:
    - effect: NoSchedule
      key: status-taint.cluster-autoscaler.kubernetes.io/ebb
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-30T07:47:28Z"
    unschedulable: true
pods:
- metadata:
    labels:
      app: anchor
    name: anchor
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resources:
        requests:
          cpu: "1"
          memory: 2000Mi
    nodeName: general-0
- metadata:
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-0
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 60499cb8-bd68-453e-9e83-257a34d90556
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resizePolicy:
      - resourceName: memory
        restartPolicy: RestartContainer
      resources:
        requests:
          cpu: 750m
          memory: 1500Mi
    nodeName: general-1
- metadata:
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-1
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 60499cb8-bd68-453e-9e83-257a34d90556
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resizePolicy:
      - resourceName: memory
        restartPolicy: RestartContainer
      resources:
        requests:
          cpu: 750m
          memory: 1500Mi
    nodeName: general-1
- metadata:
    annotations:
      ebb.dev/steered: '{"version":1,"stamp":"WIP63TGCX5P3KK75JBU3MSBUKW","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-b45qp
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 46c0d5b6-80e8-4efe-b144-aceace7f88c2
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resources:
        requests:
          cpu: 800m
          memory: 1600Mi
    nodeName: general-0
printed:
  deletions:
  - count: 1
    first: "2026-12-30T07:47:26.637588498Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:47:26.637588498Z"
    traceID: ""
  events:
  - kind: Evicted
    message: Evicted. Its replacement solo-placed-b45qp is Ready on node general-0.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:47:29.785250438Z"
  - kind: ReplacementStarted
    message: It is the only replica, so it keeps serving until its replacement is
      Ready.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:47:29.349999157Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:47:28.744997754Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:26.676104023Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:26.660577231Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:26.459559065Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:47:26.390661403Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:26.354133076Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:25.805125862Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:47:25.167344305Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:47:25.078805063Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:47:24.741015479Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:47:24.711514992Z"
  - kind: Leading
    message: ebb_gr4qgq is now the one that acts.
    time: "2026-12-30T07:47:24.596026406Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:47:24.445841481Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:47:21.918811229Z"
  - kind: Leading
    message: ebb_v7iasj is now the one that acts.
    time: "2026-12-30T07:47:20.188425335Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:47:19.898535214Z"
  overrides:
  - key: deleteFixedPoolNodes
    value: "true"
  - key: nodeOptimization.waitBeforeRemoving
    value: 0s
  - key: pools.general.enabled
    value: "true"
  usage:
    pair:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:47:24Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:47:24Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:47:24Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:47:24Z"
        used: 532Mi
time: "2026-12-30T07:47:32.170592934Z"
uids:
  Deployment/pair: 37133e42-bb43-4363-8e34-88ce69143526
  Deployment/solo: 723389b3-bce0-4c9f-84bd-fce71d7a1573
  Node/general-0: 6fb52af1-52e7-4b2f-8f32-e91d7a84d783
  Node/general-1: 7b43a8f7-b2a0-4079-af46-7aded67a76f6
  Pod/anchor: ef0db21a-d187-42f5-b305-034072eeddc3
  Pod/pair-0: 5e5a214e-f7cf-4445-93cc-c261e1dbb33b
  Pod/pair-1: 6e8ece54-96e3-4ed8-b9ed-c250ee26e095
  Pod/solo-placed-b45qp: 895f661f-78a7-458c-adb7-d738ca3fa50b
  ReplicaSet/pair-placed: 60499cb8-bd68-453e-9e83-257a34d90556
  ReplicaSet/solo-placed: 46c0d5b6-80e8-4efe-b144-aceace7f88c2
