# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"3WWLI4ZOWAUBY4T2TNF5STF5BQ","last":19,"writers":[{"id":"5NRVQPLMUHTWM3YC25CKQYMIBZ","last":3},{"id":"EEX2WUITQXGHKICAC5TDPXXEUV","last":1},{"id":"ULJZ6EI2NO22AAN5X4VPDFF5L4","last":1},{"id":"EIDGIFVOQTGPZTVETXD4FOMM2U","last":1},{"id":"BVRK3R2TBNE5UDJ6QRW5PSBSPE","last":13}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:48:18.966439979Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:48:19.254558946Z","kind":"Leading","message":"ebb_2p77ms
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:48:20.906094346Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:48:23.529502125Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:48:24.082331522Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:48:24.446877819Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:48:24.562605272Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:48:23.669916219Z","kind":"Leading","message":"ebb_xy2ai5
      is now the one that acts.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:48:23.756952168Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:48:24.805939635Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:48:25.37104505Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:48:25.397690335Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:48:25.474139215Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:48:25.657667358Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:48:25.708403127Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:48:27.798069696Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:48:28.442544526Z","kind":"ReplacementStarted","node":"general-1","pod":"default/solo-0","pool":"general","message":"It
      is the only replica, so it keeps serving until its replacement is Ready.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:48:28.992981896Z","kind":"Evicted","node":"general-1","pod":"default/solo-0","pool":"general","message":"Evicted.
      Its replacement solo-placed-pm6wm is Ready on node general-0.","count":1}},{"n":19,"entry":{"time":"2026-12-30T07:48:31.140961833Z","kind":"Evicted","node":"general-1","pod":"default/pair-0","pool":"general","message":"Evicted.
      Its replacement fits on node general-0.","count":1}}]}'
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
              "requestedAt": "2026-12-30T07:48:25.385761145Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:48:25.66910086Z"
          }
        },
        "webhookRegistered": true
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:48:25.669235081Z","leader":"ebb_xy2ai5","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"UUW5J5DVVNM67HLLQ4QFW6PVMW","last":2,"writers":[{"id":"NNZR6AT4OPNIAA2JWJ4QMHA4VE","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:48:25.623571763Z","first":"2026-12-30T07:48:25.623571763Z","count":1,"slowest":"228.878µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_xy2ai5"}},{"n":2,"entry":{"time":"2026-12-30T07:48:25.624260922Z","first":"2026-12-30T07:48:25.624260922Z","count":1,"slowest":"33.319042ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_xy2ai5"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4RQz2sTTxT/fHZ2N9+EfEHw4MGrVz16ECnoFi+NEqjiofQwNGM7dHcn7EwqORl/1ao1/urf5l9T+mQ2JUmh4GGGx3ufX+/9L78TJnIGygx4+EYxkRmYUW2ZKeUdqIrhC8oxmD81lWumbZ1u2bKk/ADTbWNqpgDuylvFFS/hfy9dc1g6PaJ8ALuFq4O2tWnYB3Bf3ivyKkSx+0xXxo/1nmEf0aUetUVsX9I+KjL3prHGt1EUs+3SBU+Zg/lAB+MDU7Az1E2wumQC4LZ8S8j+zu7E631zz5cuMOLlBCjkkyJT3/ZO4u7ZE9ssRNKBXhSdwh2Zxoyi8uIiX8B0aPRhu/sD+azI7oH1we03umIcK+YD9/oyTl64SR08e2Cn0M0i/imAm/I1IbOdXVsHyimi3h35HiMtj5wweRQov8BsYI5MGTG4IT8zMn1uKxNHwAVvyRkUyc7IvNKTMlAN3Yi5rvcOXAOmlbY1qIj2ged/bD3HOqG3acalm1amDkzH2q5YZAs/bv85e+QFN8gMazLtbIUAzzdmWAHWkMuEVwy9K90y5nWGm/80fHyd4d8AAAD//3ZujTrmAgAA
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
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"Waiting","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:48:27.776698589Z","since":"2026-12-30T07:48:31.798714206Z","added":{"scaleDownDisabled":true,"loadBalancerExclusion":true}}'
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      ebb.dev/pool: general
      kubernetes.io/hostname: general-1
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: "True"
    name: general-1
  spec:
    providerID: kwok://general-1
    taints:
    - effect: NoSchedule
      key: status-taint.cluster-autoscaler.kubernetes.io/ebb
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-30T07:48:27Z"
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
    annotations:
      ebb.dev/steered: '{"version":1,"stamp":"GX5EUERAOA4HPQ4246NJPOZ6Q4","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-cschg
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: beca319c-5c4b-41fe-b5aa-0d3b116d7ed7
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
    nodeName: general-0
- metadata:
    annotations:
      ebb.dev/steered: '{"version":1,"stamp":"45FXHXGQMGINYBSZRCP6KQX7Y4","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-xgtcs
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: beca319c-5c4b-41fe-b5aa-0d3b116d7ed7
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
    nodeName: general-0
- metadata:
    annotations:
      ebb.dev/steered: '{"version":1,"stamp":"D6HC7SVFVA2YO6WUG43LYF6QK2","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-pm6wm
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 7549da29-e609-4520-bba6-bf39713ce9ef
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
    first: "2026-12-30T07:48:25.624260922Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:48:25.624260922Z"
    traceID: ""
  events:
  - kind: Evicted
    message: Evicted. Its replacement fits on node general-0.
    node: general-1
    pod: default/pair-0
    pool: general
    time: "2026-12-30T07:48:31.140961833Z"
  - kind: Evicted
    message: Evicted. Its replacement solo-placed-pm6wm is Ready on node general-0.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:48:28.992981896Z"
  - kind: ReplacementStarted
    message: It is the only replica, so it keeps serving until its replacement is
      Ready.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:48:28.442544526Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:48:27.798069696Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:25.708403127Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:25.657667358Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:25.474139215Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:48:25.397690335Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:25.37104505Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:24.805939635Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:48:24.562605272Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:48:24.446877819Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:48:24.082331522Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:48:23.756952168Z"
  - kind: Leading
    message: ebb_xy2ai5 is now the one that acts.
    time: "2026-12-30T07:48:23.669916219Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:48:23.529502125Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:48:20.906094346Z"
  - kind: Leading
    message: ebb_2p77ms is now the one that acts.
    time: "2026-12-30T07:48:19.254558946Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:48:18.966439979Z"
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
        latestSample: "2026-12-30T07:48:23Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:48:23Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:48:23Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:48:23Z"
        used: 532Mi
time: "2026-12-30T07:48:32.008323818Z"
uids:
  Deployment/pair: 2c6fbb5e-52c0-42b7-86d6-a140695e75df
  Deployment/solo: 28d7f53a-4466-4b0d-b117-8530b653a674
  Node/general-0: 8ce53d42-7aaa-4f6f-91d1-826c7ef9a3df
  Node/general-1: 2bfc8015-a579-454d-8a1a-5bfb096650b3
  Pod/anchor: ebbc7a64-22c8-4144-9589-fdb773b1ead1
  Pod/pair-placed-cschg: 2ec1da95-fec5-40a4-a290-ed9ac6429f62
  Pod/pair-placed-xgtcs: 65f1e689-58f4-41d5-a538-ad3b580d466a
  Pod/solo-placed-pm6wm: 35a5c3b3-0cd0-43d2-98fc-4cc4bc3fb9e6
  ReplicaSet/pair-placed: beca319c-5c4b-41fe-b5aa-0d3b116d7ed7
  ReplicaSet/solo-placed: 7549da29-e609-4520-bba6-bf39713ce9ef
