# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"S3NIEEVUFOWNKOGMUZNA5TNVPQ","last":16,"writers":[{"id":"MIKDWYA6KVVQWTDLJUNWVHR22J","last":3},{"id":"G36INL3NLBPBMR74FZ2SC6ICMF","last":1},{"id":"R6BY5LJD335VETXC7LAQ2AUECW","last":1},{"id":"MIZR3NLKOMFW4JYAIXPHXSN3PQ","last":1},{"id":"XIEFFFOWC4WXQBUF6XRXKDFEAF","last":10}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:46:48.579117667Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:46:48.862729641Z","kind":"Leading","message":"ebb_webh7m
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:46:50.487987454Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:46:53.166865131Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:46:53.88602414Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:46:53.448163537Z","kind":"Leading","message":"ebb_ijscyn
      is now the one that acts.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:46:53.523786111Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:46:54.439286727Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:46:54.604955673Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:46:55.625886805Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:46:56.194878322Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:46:56.241296172Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:46:56.35366979Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:46:56.569955082Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:46:56.605991458Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:46:57.751893248Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}}]}'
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
              "requestedAt": "2026-12-30T07:46:56.221502748Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:46:56.559430731Z"
          }
        },
        "webhookRegistered": true
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:46:56.679278112Z","leader":"ebb_ijscyn","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"GO2LDUJ4C7YIVGOQYACRU6N74W","last":2,"writers":[{"id":"ODDU6WV57OPZUDXJLZDOLFVQ46","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:46:56.521256735Z","first":"2026-12-30T07:46:56.521256735Z","count":1,"slowest":"179.045µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_ijscyn"}},{"n":2,"entry":{"time":"2026-12-30T07:46:56.52316238Z","first":"2026-12-30T07:46:56.52316238Z","count":1,"slowest":"46.697243ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_ijscyn"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4SQz2sUTxDF35uemf3usl8QPHjw6lWPHkQCOsFLVlmI4iHk0GTbpMnM9DLdG9mT6++o8Xf+ME8e/FtCSnomZg0seOimqHqv6lP1v3xPmMgxKAvg9jPFRBZgRrVh5pQXoCrGjyhvwPy+qVwzb+N0w5Yl5QuYbhpTMwVwXZ4rLn0J/3vsmv3S6QnlFdgvXB20rU3DIYCb8lKRFyWK/Qe6Mn6qdwyHiFPqSRvE9JnttSJzbxprfIuimG2WLnjKJzAf6WB8YAr2xroJVpdMAFyVjwk53Nqeeb1rbvjSBUa9HAKFvFVk6tvcYdw9u2ebrkk60l3QK9yBacwkdu4u8h5Mx0bvt7vfkneK7O9ZH9xuoyvGsmI+ck/PcPLCzergOQB7hW46/CMAl+VDQmZb27YOlCPEftfkc0Q6P3LC5E6gfAOzkTkwZdTgknzNyPShrUwsAae8IsdQJHsT80TPysDBupmWbl6ZOjD1rnRgWmlbgyRPftrqR/v/4oA85TqZAV1mhQI8ubvAUvCX8nygGrsJc13v7LkGf2Ypon2rDBcIp9ouXasI1/5JuLaK8HcAAAD//3EHBzPmAgAA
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
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"Draining","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:46:57.732917453Z","since":"2026-12-30T07:46:57.732917453Z","destinations":["general-0"],"planned":{"default/pair-0":"general-0","default/pair-1":"general-0","default/solo-0":"general-0"},"moving":{"namespace":"default","name":"solo-0","uid":"68f0bc21-b0d8-45f3-8ae8-a0c9c8d40de8","owner":{"group":"apps","kind":"ReplicaSet","namespace":"default","name":"solo-placed"},"bound":1,"replacementFirst":true},"added":{"scaleDownDisabled":true}}'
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
      timeAdded: "2026-12-30T07:46:57Z"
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
      uid: 0ceea2ce-34d8-4d04-b2ee-4c17d0f1aea8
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
      uid: 0ceea2ce-34d8-4d04-b2ee-4c17d0f1aea8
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
      ebb.dev/released: '{"version":1,"namespace":"kube-system","owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"solo-placed","uid":"b6a79278-e525-475f-a3a5-dff391c5ea2a","controller":true,"blockOwnerDeletion":true},"templateHash":"placed"}'
    labels:
      app: solo
    name: solo-0
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resources:
        requests:
          cpu: 800m
          memory: 1600Mi
    nodeName: general-1
- metadata:
    annotations:
      e2e.ebb.dev/never-ready: "true"
      ebb.dev/steered: '{"version":1,"stamp":"OG6J2S4R5INKL5CTSZIHDEWQ7U","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-v7t2n
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: b6a79278-e525-475f-a3a5-dff391c5ea2a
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
    first: "2026-12-30T07:46:56.52316238Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:46:56.52316238Z"
    traceID: ""
  events:
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:46:57.751893248Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:46:56.605991458Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:46:56.569955082Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:46:56.35366979Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:46:56.241296172Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:46:56.194878322Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:46:55.625886805Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:46:54.604955673Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:46:54.439286727Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:46:53.88602414Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:46:53.523786111Z"
  - kind: Leading
    message: ebb_ijscyn is now the one that acts.
    time: "2026-12-30T07:46:53.448163537Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:46:53.166865131Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:46:50.487987454Z"
  - kind: Leading
    message: ebb_webh7m is now the one that acts.
    time: "2026-12-30T07:46:48.862729641Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:46:48.579117667Z"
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
        latestSample: "2026-12-30T07:46:53Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:46:53Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:46:53Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:46:53Z"
        used: 532Mi
time: "2026-12-30T07:46:58.784945429Z"
uids:
  Deployment/pair: 53c5ce7c-aab3-4a02-8261-e5a0e29112af
  Deployment/solo: e99f84ed-df94-4d7a-97e2-d1429f631f63
  Node/general-0: 28588f96-b495-4cf4-9b95-aed787bd885a
  Node/general-1: 250fc29c-366a-427d-9f79-1a465e31a9a4
  Pod/anchor: 7120a185-2ce7-4f54-b860-7ea69d7ed712
  Pod/pair-0: 83cc0c71-b3c8-41ef-8879-aaeca56e8971
  Pod/pair-1: ae5d5ffe-306e-4fe5-a0ee-f8184725a12f
  Pod/solo-0: 68f0bc21-b0d8-45f3-8ae8-a0c9c8d40de8
  Pod/solo-placed-v7t2n: 4c31a988-a978-4a8e-975d-96ecd7b804bc
  ReplicaSet/pair-placed: 0ceea2ce-34d8-4d04-b2ee-4c17d0f1aea8
  ReplicaSet/solo-placed: b6a79278-e525-475f-a3a5-dff391c5ea2a
