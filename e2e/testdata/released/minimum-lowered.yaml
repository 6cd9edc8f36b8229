# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"NRD652227MCFYICJH22Q7C2DYX","last":19,"writers":[{"id":"VKQKY3ABS2I7VLSUEJHF32B64O","last":3},{"id":"Z5DCTM46C4W6MPPIZUN7O5WERB","last":1},{"id":"3TIQ7TG3NBCKI7XE6FUEQNSPWK","last":1},{"id":"DFUJUBRJI7XQHY7YBPU4EXCZVO","last":1},{"id":"YIYYZ2F4RYUYBTOENUSHB2ZPW2","last":13}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:48:44.59553023Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:48:44.732938589Z","kind":"Leading","message":"ebb_md7k6s
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:48:46.056628761Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:48:49.924829762Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:48:50.199532376Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:48:50.349500626Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:48:50.429554451Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:48:50.040555191Z","kind":"Leading","message":"ebb_7u6c7n
      is now the one that acts.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:48:50.075256499Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:48:51.112042216Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:48:51.635875389Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:48:51.650937861Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:48:51.737890665Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:48:51.873737993Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:48:51.887300069Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:48:52.912140736Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:48:53.463559793Z","kind":"ReplacementStarted","node":"general-1","pod":"default/solo-0","pool":"general","message":"It
      is the only replica, so it keeps serving until its replacement is Ready.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:48:53.678303772Z","kind":"Evicted","node":"general-1","pod":"default/solo-0","pool":"general","message":"Evicted.
      Its replacement solo-placed-k5g5j is Ready on node general-0.","count":1}},{"n":19,"entry":{"time":"2026-12-30T07:48:55.914671988Z","kind":"Evicted","node":"general-1","pod":"default/pair-0","pool":"general","message":"Evicted.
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
              "requestedAt": "2026-12-30T07:48:56.226308708Z",
              "applied": 2,
              "lowest": 1,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:48:51.877668427Z"
          }
        },
        "webhookRegistered": true
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:48:51.878373126Z","leader":"ebb_7u6c7n","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"TDMMK2G77N46TLVUHREOJBGRWB","last":2,"writers":[{"id":"Y56P77O5YNA5T7O3VOWQ6MR2FE","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:48:51.86292931Z","first":"2026-12-30T07:48:51.86292931Z","count":1,"slowest":"210.644µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_7u6c7n"}},{"n":2,"entry":{"time":"2026-12-30T07:48:51.86370442Z","first":"2026-12-30T07:48:51.86370442Z","count":1,"slowest":"9.930992ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_7u6c7n"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4RQzWoUQRD+vumZWRNWEDx48OpVjx5EAjrBS1ZZiOIh5NBk2qTJzPQy3RvZk+t/1Pifh/EB8gw+TUhJz4bdDQQ8dFNUfX9VV+V3wkSOQZkC918pJjIFM6oNM6G8AVUxfEb5AOaPTe3aSVenG7aqKD/AdNOYhimA2/JaccFLeOW5a/crp0vKO3ClcE3QtjEt+wDuyltFXoQorjzRtfEjvWPYR3Rpyq6I7XPae0Xm3rTW+C6KYrZZueAp38B8oIPxgSnYG+o2WF0xAXBTviZkf2t77PWuueMrFxjxcggU8lGRqe96h3H37JFtZyLpQM+KXuEOTGvKqDy7yGcwHRq93+1+Tz4pcmXP+uB2W10zjhXzgXt5Hicv3LgJnqtgr9DtLP4RgOvyJSGzrW3bBMoRot4t+R4jzY+cMHkQKL/AbGAOTBUxuCY/MzJ9amsTR8AZb8gxFMleaV7ocRWohq5krpudPdeCaa1tAyqie+DpX9ucYJmwum5GlZvUpglMR9ouWGQH/9P9J+yTZ1wjcyzJdLMFAjxdm2IBWELOE14w9K5y85iXGa7/1/DhZYb/AgAA//+md87T5gIAAA==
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
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"HandingOver","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:48:52.903616406Z","since":"2026-12-30T07:48:56.221895181Z","added":{"scaleDownDisabled":true,"loadBalancerExclusion":true}}'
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
      timeAdded: "2026-12-30T07:48:52Z"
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
      ebb.dev/steered: '{"version":1,"stamp":"2T5RRCPKKV7COMQHLGE4MGTZ3B","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-25nl5
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 044594c3-394c-43e1-8284-6056a14e3131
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
      ebb.dev/steered: '{"version":1,"stamp":"A5BRJ2V4F4LBFDMAMBVGXVY66H","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-g7vxc
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 044594c3-394c-43e1-8284-6056a14e3131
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
      ebb.dev/steered: '{"version":1,"stamp":"7PEXTRDFLU6O7XO2KEEQRUH26L","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-k5g5j
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 8687b0ea-92f2-4156-9151-3ad5cc523fa0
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
    first: "2026-12-30T07:48:51.86370442Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:48:51.86370442Z"
    traceID: ""
  events:
  - kind: Evicted
    message: Evicted. Its replacement fits on node general-0.
    node: general-1
    pod: default/pair-0
    pool: general
    time: "2026-12-30T07:48:55.914671988Z"
  - kind: Evicted
    message: Evicted. Its replacement solo-placed-k5g5j is Ready on node general-0.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:48:53.678303772Z"
  - kind: ReplacementStarted
    message: It is the only replica, so it keeps serving until its replacement is
      Ready.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:48:53.463559793Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:48:52.912140736Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:51.887300069Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:51.873737993Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:51.737890665Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:48:51.650937861Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:51.635875389Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:48:51.112042216Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:48:50.429554451Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:48:50.349500626Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:48:50.199532376Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:48:50.075256499Z"
  - kind: Leading
    message: ebb_7u6c7n is now the one that acts.
    time: "2026-12-30T07:48:50.040555191Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:48:49.924829762Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:48:46.056628761Z"
  - kind: Leading
    message: ebb_md7k6s is now the one that acts.
    time: "2026-12-30T07:48:44.732938589Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:48:44.59553023Z"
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
        latestSample: "2026-12-30T07:48:50Z"
        used: 250m
      memory:
        history: 6s
        latestSample: "2026-12-30T07:48:50Z"
        used: 500Mi
    solo:
      cpu:
        history: 6s
        latestSample: "2026-12-30T07:48:50Z"
        used: 265m
      memory:
        history: 6s
        latestSample: "2026-12-30T07:48:50Z"
        used: 532Mi
time: "2026-12-30T07:48:56.321811289Z"
uids:
  Deployment/pair: 842eef3e-6f37-451e-b84e-6b139f90a2eb
  Deployment/solo: 1dc711bf-b245-42e4-830a-92ffab078701
  Node/general-0: a8ba6be9-dca3-47cf-85d5-bd40eda88c8c
  Node/general-1: b46a5024-6a84-40bc-81bf-269e36f6316e
  Pod/anchor: 3d1674a4-69c7-4773-923d-dabe02c7c117
  Pod/pair-placed-25nl5: c49f9d9a-3760-433e-aaee-90972771cf20
  Pod/pair-placed-g7vxc: 249df266-696d-4973-a716-615f9f309b73
  Pod/solo-placed-k5g5j: c3b2da84-fa79-42b0-93e1-65e97ee3c20c
  ReplicaSet/pair-placed: 044594c3-394c-43e1-8284-6056a14e3131
  ReplicaSet/solo-placed: 8687b0ea-92f2-4156-9151-3ad5cc523fa0
