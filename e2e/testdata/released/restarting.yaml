# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"HVOOS6FWR6D4Q7BDANJTXUQ6HA","last":19,"writers":[{"id":"C5M63IDHP6HDLCKXFL45SBH55X","last":3},{"id":"WTREEDT32UPIZLKLFDM2SZUY3E","last":1},{"id":"4VC4DCM3JBF4IUYD62XY356T2K","last":1},{"id":"ON42A2MUVQW7QVVJULQPOCQRH4","last":1},{"id":"TDC4PIYV25WBIXNM25NSVMIARB","last":1},{"id":"XWQ3BYL7GTI74INQBU6ZV56EHJ","last":12}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:49:57.607166504Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:49:57.89287445Z","kind":"Leading","message":"ebb_n2mwa2
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:49:59.861564304Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:50:02.235192001Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:50:03.07948909Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:50:02.527891959Z","kind":"Leading","message":"ebb_sprxnd
      is now the one that acts.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:50:02.717130756Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:50:03.97513152Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:50:04.159177711Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:50:04.928950271Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:50:05.493360856Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:50:05.546856169Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:50:05.674542587Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:50:05.879936882Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:50:05.91377752Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:50:06.883839693Z","kind":"OverrideSet","message":"The
      setting sizing.automaticallyOptimize is now true, whatever the file says.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:50:07.121902583Z","kind":"Resized","node":"general-1","pod":"default/pair-0","message":"Resized
      in place: main cpu 750m to 275m.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:50:08.172790456Z","kind":"Resized","node":"general-1","pod":"default/pair-1","message":"Resized
      in place: main cpu 750m to 275m.","count":1}},{"n":19,"entry":{"time":"2026-12-30T07:50:08.248499342Z","kind":"Resized","node":"general-1","pod":"default/solo-0","message":"Resized
      in place: main cpu 800m to 292m, memory 1600Mi to 586Mi.","count":1}}]}'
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
          "nodeOptimization.waitBeforeRemoving": "0s",
          "sizing.automaticallyOptimize": "true"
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
              "requestedAt": "2026-12-30T07:50:05.519341257Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:50:05.879237123Z"
          }
        },
        "webhookRegistered": true,
        "restart": {
          "pod": "default/pair-0",
          "uid": "a68cc3f3-2a29-4ab3-aa9f-54fa5f2b6a26",
          "owner": {
            "group": "apps",
            "kind": "ReplicaSet",
            "namespace": "default",
            "name": "pair-placed"
          },
          "workload": {
            "group": "apps",
            "kind": "Deployment",
            "namespace": "default",
            "name": "pair"
          },
          "since": "2026-12-30T07:50:09.253644908Z",
          "ready": 2,
          "misfits": 2
        }
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:50:07.021464287Z","leader":"ebb_sprxnd","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"sizing":{"targets":"H4sIAAAAAAAA/3zNwcrDIAzA8fv3GDkLrbXabz3vRdyaQZkaF3WjFN99eBqDslz+gQR+OzyR00oBZingRXx3ZJcE8w4L3mxxuTtjdLR5DLmLduV28nYNrddYWhgfBVOGeZi0gEvhtiupqgCPnnj7etKTmaT57/taqzhSEjn6qZyGj6KGY8XIcTRaK1Pb/L0DAAD//w1onTnoAAAA","webhook":{"namespaces":{}}},"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"ETUXTTA5RF2MLE6GXYDEUQGE4N","last":2,"writers":[{"id":"VFIV5CLMMC2PEFUQSC7PCR74SJ","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:50:05.847218504Z","first":"2026-12-30T07:50:05.847218504Z","count":1,"slowest":"386.103µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_sprxnd"}},{"n":2,"entry":{"time":"2026-12-30T07:50:05.850081541Z","first":"2026-12-30T07:50:05.850081541Z","count":1,"slowest":"29.700502ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_sprxnd"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4SQT2sUQRDF35uemXWXFQQPHrx61aMHkYBO8GBWWciKh5BDk22TJjPTy3RvZE+u/6PG//ls+TRLSno2uAohuTRF9a/qvVdX5XfCRI5BmQP3XykmMgczqg0zo7wBVTF8RvkA5k9M5ZpZW6cbtiwpP8B005iaKYDb8lpxNZfwynPX7JdOjynvwG7h6qBtbRr2AdyVt4r8H1HsPtWV8RO9Y9hHVKnHbRHbZ2PvFZl701jjWyuK2Wbpgqd8A/OBDsYHpmBnqJtgdckEwE35mpD9re2p17vmji9dYOTlECjkoyJT3/YOY/bskW2WS9KBXhadwh2Yxozj5uVFPoPp0Oj9Nvs9+aTI7p71we02umL8VswH7uWZnbxw0zp49sBOoZul/SMA1+VLQmZb27YOlCPEfbfke7T098gJkweB8gvMBubAlJHBNfmZkenIViZ+Aae8IcdQJDtj80JPy8DeupmUblaZOjCdaNuAaaVtDZJcnFj3uH1H7JGnXCMzYNk5hwAXa3OsgH/I8wW9Kx0uEly/VPDhZYJq6MbMdb2z51bhFEFFEFycWDfCnwAAAP//E9b8neYCAAA=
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
      ebb.dev/removal-disabled: "true"
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      ebb.dev/pool: general
      kubernetes.io/hostname: general-1
      kubernetes.io/os: linux
    name: general-1
  spec:
    providerID: kwok://general-1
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
      ebb.dev/sized: '{"version":1,"original":{"main":{"requests":{"cpu":"750m","memory":"1500Mi"}}},"asked":{"main":{"requests":{"cpu":"275m","memory":"1500Mi"}}}}'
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
      uid: 525e9203-1fa9-4891-8f9c-e6b69dd60ea2
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resizePolicy:
      - resourceName: memory
        restartPolicy: RestartContainer
      resources:
        requests:
          cpu: 275m
          memory: 1500Mi
    nodeName: general-1
- metadata:
    annotations:
      e2e.ebb.dev/never-ready: "true"
      ebb.dev/sized: '{"version":1,"original":{"main":{"requests":{"cpu":"750m","memory":"1500Mi"}}},"asked":{"main":{"requests":{"cpu":"275m","memory":"550Mi"}}},"atCreation":true}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-9r4ct
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: 525e9203-1fa9-4891-8f9c-e6b69dd60ea2
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resizePolicy:
      - resourceName: memory
        restartPolicy: RestartContainer
      resources:
        requests:
          cpu: 275m
          memory: 550Mi
    nodeName: general-0
- metadata:
    annotations:
      ebb.dev/sized: '{"version":1,"original":{"main":{"requests":{"cpu":"800m","memory":"1600Mi"}}},"asked":{"main":{"requests":{"cpu":"292m","memory":"586Mi"}}}}'
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-0
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 7d978843-62fb-4881-b0eb-cc8f27567d92
  spec:
    containers:
    - image: example.com/app:1
      name: main
      resources:
        requests:
          cpu: 292m
          memory: 586Mi
    nodeName: general-1
printed:
  deletions:
  - count: 1
    first: "2026-12-30T07:50:05.850081541Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:50:05.850081541Z"
    traceID: ""
  events:
  - kind: Resized
    message: 'Resized in place: main cpu 800m to 292m, memory 1600Mi to 586Mi.'
    node: general-1
    pod: default/solo-0
    time: "2026-12-30T07:50:08.248499342Z"
  - kind: Resized
    message: 'Resized in place: main cpu 750m to 275m.'
    node: general-1
    pod: default/pair-1
    time: "2026-12-30T07:50:08.172790456Z"
  - kind: Resized
    message: 'Resized in place: main cpu 750m to 275m.'
    node: general-1
    pod: default/pair-0
    time: "2026-12-30T07:50:07.121902583Z"
  - kind: OverrideSet
    message: The setting sizing.automaticallyOptimize is now true, whatever the file
      says.
    time: "2026-12-30T07:50:06.883839693Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:50:05.91377752Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:50:05.879936882Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:50:05.674542587Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:50:05.546856169Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:50:05.493360856Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:50:04.928950271Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:50:04.159177711Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:50:03.97513152Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:50:03.07948909Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:50:02.717130756Z"
  - kind: Leading
    message: ebb_sprxnd is now the one that acts.
    time: "2026-12-30T07:50:02.527891959Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:50:02.235192001Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:49:59.861564304Z"
  - kind: Leading
    message: ebb_n2mwa2 is now the one that acts.
    time: "2026-12-30T07:49:57.89287445Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:49:57.607166504Z"
  overrides:
  - key: deleteFixedPoolNodes
    value: "true"
  - key: nodeOptimization.waitBeforeRemoving
    value: 0s
  - key: pools.general.enabled
    value: "true"
  - key: sizing.automaticallyOptimize
    value: "true"
  usage:
    pair:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:50:02Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:50:02Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:50:02Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:50:02Z"
        used: 532Mi
time: "2026-12-30T07:50:09.719319081Z"
uids:
  Deployment/pair: e76b4dea-5f8a-4801-acc5-7c8b5c2fabcd
  Deployment/solo: db27eb50-2f77-4116-943c-a7ef4553bff2
  Node/general-0: 30dad729-cacd-4ebf-9d3f-d76d1a7399dc
  Node/general-1: 328132dd-d377-421a-80ed-3fc59902a90b
  Pod/anchor: 50c6ba87-fcfe-4059-846f-ab7189b09e8f
  Pod/pair-1: 95f15576-40a0-48d8-acf5-968d0767fae7
  Pod/pair-placed-9r4ct: 877dc3ab-bfd5-47f9-a8fd-b72d53849c29
  Pod/solo-0: 6296911d-1ab1-4a28-a1d5-1f65e3835fa5
  ReplicaSet/pair-placed: 525e9203-1fa9-4891-8f9c-e6b69dd60ea2
  ReplicaSet/solo-placed: 7d978843-62fb-4881-b0eb-cc8f27567d92
