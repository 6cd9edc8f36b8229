# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"FYWE4POBWYFAAAIZY3ULVMABHI","last":17,"writers":[{"id":"UNSGFA7Z5UBMVQSQ65JH2X6JBE","last":3},{"id":"3CF3APOFNDY4LUSA4FQZG7HI2F","last":1},{"id":"2VMFTU5ALDJM5JKIJBOACMZJ63","last":1},{"id":"IIO7VWULM3UPHSRVDDLBEOJX6K","last":1},{"id":"UD47PB6IK2BYNGWA4OXI4NR5TM","last":10},{"id":"NMX4ZS4FVSXACZS5KQX6E7BQDQ","last":1}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:49:33.205592127Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:49:33.410591513Z","kind":"Leading","message":"ebb_tziqog
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:49:35.126550573Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:49:37.778583342Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:49:38.446273819Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:49:38.703766724Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:49:38.849410191Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:49:38.069617323Z","kind":"Leading","message":"ebb_ikzqp5
      is now the one that acts.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:49:38.15396885Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:49:39.2713045Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:49:39.837412953Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:49:39.870972995Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:49:39.942941472Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:49:40.146046163Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:49:40.169631834Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:49:42.245546181Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:49:43.393481505Z","kind":"Paused","message":"Paused.
      Claimed nodes go back in service. Reason: the upgrade","count":1}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-events
- data:
    state.json: |-
      {
        "version": 1,
        "paused": {
          "since": "2026-12-30T07:49:43.353031742Z",
          "cause": "the upgrade"
        },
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
              "requestedAt": "2026-12-30T07:49:39.854663349Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:49:40.146902976Z"
          }
        },
        "webhookRegistered": true
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:49:40.147028792Z","leader":"ebb_ikzqp5","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"FO5PQNZBESRJRSMLQACZLGNKQX","last":2,"writers":[{"id":"OWECQ2RWB6TTHAAO4IBL7MRSIK","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:49:40.121720138Z","first":"2026-12-30T07:49:40.121720138Z","count":1,"slowest":"158.256µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_ikzqp5"}},{"n":2,"entry":{"time":"2026-12-30T07:49:40.122474479Z","first":"2026-12-30T07:49:40.122474479Z","count":1,"slowest":"23.453974ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_ikzqp5"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4SQT2sUQRDF35uemXWXFQQPgl73qkcPIgGd4CWrLETxEHJosm3SZGZ6me6N7Mn1f9T4P58tn2ZJSc8GVyEkl6ao/lW99+qq/E6YyDEoc+D+K8VE5mBGtWFmlDegKkbPKB/A/LGpXDNr63TDliXlB5huGlMzBXBbXiuu5hJeee6a/dLpMeUd2C1cHbStTcM+gLvyVpH/I4rdJ7oyfqJ3DPuIKvW4LWL7bOy9InNvGmt8a0Ux2yxd8JRvYD7UwfjAFOyMdBOsLpkAuCVfE7K/tT31etfc8aULjLwcAoV8VGTq295hzJ49ss1ySTrUy6JTuAPTmHHcvLzIZzAdGb3fZr8nnxTZ3bM+uN1GV4zfivnQvTyzkxduWgfPHtgpdLO0fwTgunxJyGxr29aBcoS4byDfo6W/R06YPAiUX2A2NAemjAyuyc+MTJ/aysQv4JQ35BiKZGdsXuhpGdhbN5PSzSpTB6YTbRswrbStQZKLE+tutu+APfKUa2QGLDvnEOBibY4V8A95vqB3pcNFguuXCj68TFCN3Ji5rnf23CqcIqgIgosT6wb4EwAA//+kGUwo5gIAAA==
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
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"Draining","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:49:42.212219264Z","since":"2026-12-30T07:49:42.212219264Z","destinations":["general-0"],"planned":{"default/pair-0":"general-0","default/pair-1":"general-0","default/solo-0":"general-0"},"moving":{"namespace":"default","name":"solo-0","uid":"427505d6-bf9a-4f03-b229-c2db6a9c22c2","owner":{"group":"apps","kind":"ReplicaSet","namespace":"default","name":"solo-placed"},"bound":1,"replacementFirst":true},"added":{"scaleDownDisabled":true}}'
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
      timeAdded: "2026-12-30T07:49:42Z"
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
      uid: 57418878-d162-4da4-8ecf-64f87ca70736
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
      uid: 57418878-d162-4da4-8ecf-64f87ca70736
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
      ebb.dev/released: '{"version":1,"namespace":"kube-system","owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"solo-placed","uid":"87847f2f-d55c-4bef-ad6d-19606c5fa56a","controller":true,"blockOwnerDeletion":true},"templateHash":"placed"}'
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
      ebb.dev/steered: '{"version":1,"stamp":"B3QPOPZAJGQAD7GQ3ZP7UMGUDI","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-qr4tf
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 87847f2f-d55c-4bef-ad6d-19606c5fa56a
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
    first: "2026-12-30T07:49:40.122474479Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:49:40.122474479Z"
    traceID: ""
  events:
  - kind: Paused
    message: 'Paused. Claimed nodes go back in service. Reason: the upgrade'
    time: "2026-12-30T07:49:43.393481505Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:49:42.245546181Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:40.169631834Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:40.146046163Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:39.942941472Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:49:39.870972995Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:39.837412953Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:49:39.2713045Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:49:38.849410191Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:49:38.703766724Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:49:38.446273819Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:49:38.15396885Z"
  - kind: Leading
    message: ebb_ikzqp5 is now the one that acts.
    time: "2026-12-30T07:49:38.069617323Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:49:37.778583342Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:49:35.126550573Z"
  - kind: Leading
    message: ebb_tziqog is now the one that acts.
    time: "2026-12-30T07:49:33.410591513Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:49:33.205592127Z"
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
        latestSample: "2026-12-30T07:49:38Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:49:38Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:49:38Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:49:38Z"
        used: 532Mi
time: "2026-12-30T07:49:43.442903246Z"
uids:
  Deployment/pair: cecff508-6a30-4f4a-8412-03f500654f52
  Deployment/solo: af5b6fac-06aa-458a-bd55-af908759d626
  Node/general-0: 23013d7e-09c0-45f8-a505-ae5328238579
  Node/general-1: 392943f9-adbc-4a93-b381-57ee57194444
  Pod/anchor: 4f73e6f5-4ba8-4185-bfdc-e0be7e80cec8
  Pod/pair-0: 55f0bfbd-e326-4ec3-848d-7b2fdc2ab42e
  Pod/pair-1: 28b0e2ef-1a36-448b-9c82-2972d6823142
  Pod/solo-0: 427505d6-bf9a-4f03-b229-c2db6a9c22c2
  Pod/solo-placed-qr4tf: 10dc9fd3-3fc3-4e39-b8fe-3910c24188e0
  ReplicaSet/pair-placed: 57418878-d162-4da4-8ecf-64f87ca70736
  ReplicaSet/solo-placed: 87847f2f-d55c-4bef-ad6d-19606c5fa56a
