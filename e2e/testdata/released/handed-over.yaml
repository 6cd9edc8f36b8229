# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"CH3GGMWCOJ7VBMUCNYY4D3JDXZ","last":19,"writers":[{"id":"UONQSETN54HMON346GUOQBMVHW","last":3},{"id":"F4NR6VT7XHXU2WACOQJ2FRIOD6","last":1},{"id":"QZUDWBAJEFSIBKUGLHLCEKBNNI","last":1},{"id":"RVPHHVVYIGSVUUFIT5R6MF2WXX","last":1},{"id":"JMUHFTEEA454HZIGDEHKK44XLC","last":13}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:49:05.553600478Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:49:05.681463918Z","kind":"Leading","message":"ebb_qlaxit
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:49:07.092948729Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:49:10.852298253Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:49:11.14169999Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:49:11.285085904Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:49:11.344407288Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:49:10.980670445Z","kind":"Leading","message":"ebb_c3mif2
      is now the one that acts.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:49:11.021432824Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:49:12.071722718Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:49:12.597791643Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:49:12.620067432Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:49:12.695092379Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:49:12.791275222Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:49:12.799505802Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:49:13.83756927Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:49:14.442009423Z","kind":"ReplacementStarted","node":"general-1","pod":"default/solo-0","pool":"general","message":"It
      is the only replica, so it keeps serving until its replacement is Ready.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:49:15.075883899Z","kind":"Evicted","node":"general-1","pod":"default/solo-0","pool":"general","message":"Evicted.
      Its replacement solo-placed-7w2l7 is Ready on node general-0.","count":1}},{"n":19,"entry":{"time":"2026-12-30T07:49:17.309082785Z","kind":"Evicted","node":"general-1","pod":"default/pair-0","pool":"general","message":"Evicted.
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
              "floor": 1,
              "requested": 1,
              "requestedAt": "2026-12-30T07:49:18.273369111Z",
              "applied": 2,
              "lowest": 1,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:49:12.789773302Z"
          }
        },
        "webhookRegistered": true
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:49:18.317445912Z","leader":"ebb_c3mif2","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":1,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"LHIUY5NPROH7ZK3CIOBQMH5NRK","last":2,"writers":[{"id":"YOSEYZ3WBIFRGN6A4U6AZ7EU5F","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:49:12.778616918Z","first":"2026-12-30T07:49:12.778616918Z","count":1,"slowest":"194.734µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_c3mif2"}},{"n":2,"entry":{"time":"2026-12-30T07:49:12.77944613Z","first":"2026-12-30T07:49:12.77944613Z","count":1,"slowest":"11.737131ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_c3mif2"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4RQzWoUQRD+vumZWRNWEDx48OpVjx5EAjrBS1ZZiOIh5NBk2qTJzPQy3RvZk+t/1PifZ/MBPOcRQkp6NuxuIOChm6Lq+6u6Kr8TJnIMyhS4/0oxkSmYUW2YCeUNqIrhM8oHMH9satdOujrdsFVF+QGmm8Y0TAHclteKC17CK89du185XVLegSuFa4K2jWnZB3BX3iryIkRx5YmujR/pHcM+oktTdkVsn9PeKzL3prXGd1EUs83KBU/5BuYDHYwPTMHeULfB6ooJgJvyNSH7W9tjr3fNHV+5wIiXQ6CQj4pMfdc7jLtnj2w7E0kHelb0CndgWlNG5dlFPoPp0Oj9bvd78kmRK3vWB7fb6ppxrJgP3MvzOHnhxk3wXAV7hW5n8Y8AXJcvCZltbdsmUI4Q9W7J9xhpfuSEyYNA+QVmA3NgqojBNfmZkelTW5s4As54Q46hSPZK80KPq0A1dCVz3ezsuRZMa20bUBHdA0//2OYEy4TVdTOq3KQ2TWA60nbBIjv43+4/YZ884xqZY0mmmy0Q4OnaFAvAEnKe8IKhd5Wbx7zMcP2/hg8vM/wXAAD//1B+t4TmAgAA
  data:
    version: "1"
  metadata:
    name: ebb-usage-0
minimum: 1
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
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"HandedOver","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:49:13.826603863Z","since":"2026-12-30T07:49:18.314582214Z","added":{"loadBalancerExclusion":true}}'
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
      timeAdded: "2026-12-30T07:49:13Z"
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
      ebb.dev/steered: '{"version":1,"stamp":"AW6S2B25DTISYPI26BHXVADM6Z","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-bfc79
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 284d00ed-a774-40b0-9511-e8c7bd05b4a3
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
      ebb.dev/steered: '{"version":1,"stamp":"G6LAO5O77BIA33ICL3O6HKUJMW","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-bs9l2
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 284d00ed-a774-40b0-9511-e8c7bd05b4a3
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
      ebb.dev/steered: '{"version":1,"stamp":"PI6TSSZVWS45QN4QAPI665LZKC","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-7w2l7
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: cf769519-2131-4ced-a7e7-f7191d7d1ca3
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
    first: "2026-12-30T07:49:12.77944613Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:49:12.77944613Z"
    traceID: ""
  events:
  - kind: Evicted
    message: Evicted. Its replacement fits on node general-0.
    node: general-1
    pod: default/pair-0
    pool: general
    time: "2026-12-30T07:49:17.309082785Z"
  - kind: Evicted
    message: Evicted. Its replacement solo-placed-7w2l7 is Ready on node general-0.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:49:15.075883899Z"
  - kind: ReplacementStarted
    message: It is the only replica, so it keeps serving until its replacement is
      Ready.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:49:14.442009423Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:49:13.83756927Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:12.799505802Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:12.791275222Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:12.695092379Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:49:12.620067432Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:12.597791643Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:12.071722718Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:49:11.344407288Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:49:11.285085904Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:49:11.14169999Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:49:11.021432824Z"
  - kind: Leading
    message: ebb_c3mif2 is now the one that acts.
    time: "2026-12-30T07:49:10.980670445Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:49:10.852298253Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:49:07.092948729Z"
  - kind: Leading
    message: ebb_qlaxit is now the one that acts.
    time: "2026-12-30T07:49:05.681463918Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:49:05.553600478Z"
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
        history: 6s
        latestSample: "2026-12-30T07:49:10Z"
        used: 250m
      memory:
        history: 6s
        latestSample: "2026-12-30T07:49:10Z"
        used: 500Mi
    solo:
      cpu:
        history: 6s
        latestSample: "2026-12-30T07:49:10Z"
        used: 265m
      memory:
        history: 6s
        latestSample: "2026-12-30T07:49:10Z"
        used: 532Mi
time: "2026-12-30T07:49:18.472863056Z"
uids:
  Deployment/pair: 8dc46636-1316-448a-876d-6ebbee3d7559
  Deployment/solo: dcf06a30-71fe-4400-8476-c8a52a313492
  Node/general-0: 8edc76dd-f5ce-408c-bd61-4126f4b4a309
  Node/general-1: dd78bbfc-64e0-49a8-89e6-d61d5072f946
  Pod/anchor: ab391a70-6993-4564-9631-a32d68e6fc54
  Pod/pair-placed-bfc79: 32360ce3-6f02-4b72-8bbb-6d9f77bec039
  Pod/pair-placed-bs9l2: 5119222e-48b8-47ad-8171-d27118db8c05
  Pod/solo-placed-7w2l7: 877dac4d-cd68-485a-98c6-a4bda52b51f2
  ReplicaSet/pair-placed: 284d00ed-a774-40b0-9511-e8c7bd05b4a3
  ReplicaSet/solo-placed: cf769519-2131-4ced-a7e7-f7191d7d1ca3
