# Written by TestUpgradeFromARunningRelease. Do not edit.
configMaps:
- data:
    log.json: '{"id":"BAE2WYTOLZ3FLK5MRVSE5RJMFP","last":19,"writers":[{"id":"PAY37H4RAFVJOSRQLOHO27HXFL","last":3},{"id":"XT362JBYAY6WFVBLXREXQ5N4JQ","last":1},{"id":"FGOLLARA6KSJCL4ETV4L5THRDW","last":1},{"id":"RFCG3DCJ6VTDC4FCKEDDHY6WFJ","last":1},{"id":"ZNWUGANB5MTDOX7AAON2CE43EZ","last":13}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:47:47.489444584Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":2,"entry":{"time":"2026-12-30T07:47:47.738502837Z","kind":"Leading","message":"ebb_hq55qb
      is now the one that acts.","count":1}},{"n":3,"entry":{"time":"2026-12-30T07:47:49.878969966Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":4,"entry":{"time":"2026-12-30T07:47:52.150886044Z","kind":"SettingsLoaded","message":"The
      settings are in force.","count":1}},{"n":5,"entry":{"time":"2026-12-30T07:47:53.010112688Z","kind":"OverrideSet","message":"The
      setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the file says.","count":1}},{"n":6,"entry":{"time":"2026-12-30T07:47:52.533758812Z","kind":"Leading","message":"ebb_st5xhw
      is now the one that acts.","count":1}},{"n":7,"entry":{"time":"2026-12-30T07:47:52.789191071Z","kind":"WebhookWorking","message":"The
      API server reaches the webhook.","count":1}},{"n":8,"entry":{"time":"2026-12-30T07:47:53.635286825Z","kind":"DeletionGranted","message":"Ebb
      may now delete the emptied machines of fixed-size pools.","count":1}},{"n":9,"entry":{"time":"2026-12-30T07:47:53.861238113Z","kind":"PoolEnabled","pool":"general","message":"Pool
      general is enabled.","count":1}},{"n":10,"entry":{"time":"2026-12-30T07:47:53.9198501Z","kind":"Claimed","node":"general-2","pool":"general","message":"Cordoned
      by NodeOptimization, with 0 pods to evict.","count":1}},{"n":11,"entry":{"time":"2026-12-30T07:47:54.49182596Z","kind":"Emptied","node":"general-2","pool":"general","message":"Every
      pod has been moved, and the node is out of load balancers.","count":1}},{"n":12,"entry":{"time":"2026-12-30T07:47:54.548493398Z","kind":"MinimumLowered","pool":"general","message":"Minimum
      lowered to 2. The original is 3.","count":1}},{"n":13,"entry":{"time":"2026-12-30T07:47:54.699608884Z","kind":"HandedOver","node":"general-2","pool":"general","message":"The
      autoscaler may now remove it.","count":1}},{"n":14,"entry":{"time":"2026-12-30T07:47:54.748842613Z","kind":"ScaledDown","node":"general-2","pool":"general","message":"The
      autoscaler asked to delete general-2.","count":1}},{"n":15,"entry":{"time":"2026-12-30T07:47:54.777923846Z","kind":"Removed","node":"general-2","pool":"general","message":"The
      node is gone.","count":1}},{"n":16,"entry":{"time":"2026-12-30T07:47:56.837633444Z","kind":"Claimed","node":"general-1","pool":"general","message":"Cordoned
      by NodeOptimization, with 3 pods to evict.","count":1}},{"n":17,"entry":{"time":"2026-12-30T07:47:57.541717025Z","kind":"ReplacementStarted","node":"general-1","pod":"default/solo-0","pool":"general","message":"It
      is the only replica, so it keeps serving until its replacement is Ready.","count":1}},{"n":18,"entry":{"time":"2026-12-30T07:47:58.085568754Z","kind":"Evicted","node":"general-1","pod":"default/solo-0","pool":"general","message":"Evicted.
      Its replacement solo-placed-w758n is Ready on node general-0.","count":1}},{"n":19,"entry":{"time":"2026-12-30T07:48:00.293521903Z","kind":"Evicted","node":"general-1","pod":"default/pair-0","pool":"general","message":"Evicted.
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
              "requestedAt": "2026-12-30T07:47:54.521280621Z",
              "applied": 2,
              "lowest": 2,
              "highest": 2
            },
            "lastRemoval": "2026-12-30T07:47:54.749075048Z"
          }
        },
        "webhookRegistered": true,
        "steering": {
          "ticket": {
            "replaces": "0b5fa219-f844-402d-96fd-de70b7494e85",
            "owner": {
              "group": "apps",
              "kind": "ReplicaSet",
              "namespace": "default",
              "name": "pair-placed"
            },
            "to": "general-0",
            "expires": "2026-12-30T07:57:58.0858394Z",
            "stamp": "GVXODFLOM5XX6OKUZQY63ZP5Z5",
            "takenAt": "2026-12-30T07:48:00.329950995Z"
          }
        }
      }
  metadata:
    name: ebb-state
- data:
    status.json: '{"version":1,"updated":"2026-12-30T07:47:54.749192177Z","leader":"ebb_st5xhw","settings":{"kind":"Settings","apiVersion":"ebb.dev/v1","dryRun":false,"nodeOptimization":{"enabled":true,"interval":"1s","minNodeAge":"0s","drainTimeout":"10m0s","waitBeforeRemoving":"1h0m0s","handOverTimeout":"45m0s","maxAwaitingRemoval":10,"replacementFirst":true,"respectPreferredAntiAffinity":false,"backOff":"10m0s","breaker":{"buyBacks":3,"window":"6h0m0s"}},"evictor":{"enabled":false,"dryRun":false,"interval":"1m0s","threshold":0.5},"steering":true,"lowerMinimums":true,"deleteFixedPoolNodes":false,"sizing":{"automaticallyOptimize":false,"policy":"balanced","floor":{"cpu":"10m","memory":"64Mi"},"startupPeriod":"0s","fullHistory":"1s","maxOOMGrowth":2,"sampleInterval":"1s","prometheus":{},"driftThreshold":0.1,"maxResizesPerMinute":6000,"allowRestarts":true,"restartInterval":"1s"},"autoscalerProfile":{"balance-similar-node-groups":"false","daemonset-eviction-for-empty-nodes":"false","daemonset-eviction-for-occupied-nodes":"true","expander":"","ignore-daemonsets-utilization":"false","max-empty-bulk-delete":"10","max-graceful-termination-sec":"600","max-node-provision-time":"15m0s","max-total-unready-percentage":"45","new-pod-scale-up-delay":"0s","ok-total-unready-count":"3","scale-down-delay-after-add":"0s","scale-down-delay-after-delete":"0s","scale-down-delay-after-failure":"3m0s","scale-down-unneeded-time":"2s","scale-down-unready-time":"20m0s","scale-down-utilization-threshold":"0.5","scan-interval":"1s","skip-nodes-with-local-storage":"true","skip-nodes-with-system-pods":"true"},"expendablePriorityCutoff":-10,"pools":[{"name":"general","enabled":false}]},"pools":[{"name":"general","nodes":["general-0","general-1"],"targetSize":2,"minSize":2,"maxSize":3,"minimumLowerable":true}],"steering":{"works":true}}'
  metadata:
    name: ebb-status
- data:
    log.json: '{"id":"KCQFV7DUUUVCX3EZCPXQXZ6OCN","last":2,"writers":[{"id":"WWQZXCOWMAQYON3HL2LBVF3L4Q","last":2}],"records":[{"n":1,"entry":{"time":"2026-12-30T07:47:54.726678313Z","first":"2026-12-30T07:47:54.726678313Z","count":1,"slowest":"100.658µs","kind":"altered","method":"NodeGroups","code":"OK","pool":"general","alteration":{"kind":"PoolMinimum","minimums":{"real":2,"pool":3,"reported":3}},"server":"ebb_st5xhw"}},{"n":2,"entry":{"time":"2026-12-30T07:47:54.727365468Z","first":"2026-12-30T07:47:54.727365468Z","count":1,"slowest":"21.410501ms","kind":"change","method":"NodeGroupDeleteNodes","code":"OK","pool":"general","nodes":["general-2"],"delta":-1,"server":"ebb_st5xhw"}}]}'
    version: "1"
  metadata:
    labels:
      app.kubernetes.io/managed-by: ebb
    name: ebb-traces
- binaryData:
    history.gob.gz: H4sIAAAAAAAE/4RQS2sUQRD+vumZWbOsIHjw4NWrHj2IBHRCLlllIIqHkEOTbZMmM9PLdG9kT67vqPGd3+avCSnp2bC7gYCHboqq71V1Xf4kTOQUlBnw8LViIjMwo9oyU8pbUBXlc8pHMH9iatdOuzrdslVF+Qmm28Y0TAHclTeKS17Cay9ce1g5PaK8B9cK1wRtG9NyAOC+vFPkZYji2lNdGz/We4YDRJdm1BWxfUH7oMjcm9Ya30VRzLYrFzzlO5gPdTA+MAV7pW6D1RUTALflW0IOdnYnXu+be75ygREvx0AhnxSZ+q53HHfPNm07F0mHel70CndkWjOKyvOLfAHT0ujDbvcH8lmRawfWB7ff6ppxrJgP3auLOHnhJk3w7IO9Qrfz+CcAbsrXhMx2dm0TKCeIenfkR4y0OHLC5FGg/AazoTkyVcTghvzKyPSZrU0cAee8JadQJHsj81JPqkBVuhFz3ewduBZMa20bUBHdA8/+2qbEKqG/YcaVm9amCUzH2i5ZZAff7P6SffKc62SGFZlutkSAZ+szLAEryEXCS4beVW4R8yrDjf8aPr7K8F8AAAD//+PADU/mAgAA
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
      ebb.dev/claim: '{"version":1,"namespace":"kube-system","step":"Draining","by":"NodeOptimization","pool":"general","claimedAt":"2026-12-30T07:47:56.8187333Z","since":"2026-12-30T07:47:58.0858394Z","destinations":["general-0"],"planned":{"default/pair-0":"general-0","default/pair-1":"general-0","default/solo-0":"general-0"},"moving":{"namespace":"default","name":"pair-0","uid":"0b5fa219-f844-402d-96fd-de70b7494e85","owner":{"group":"apps","kind":"ReplicaSet","namespace":"default","name":"pair-placed"},"bound":2},"added":{"scaleDownDisabled":true}}'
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
      timeAdded: "2026-12-30T07:47:56Z"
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
    name: pair-1
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: ff148ead-3b76-4ed6-9ccb-f8ffaf84f438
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
      e2e.ebb.dev/never-ready: "true"
      ebb.dev/steered: '{"version":1,"stamp":"GVXODFLOM5XX6OKUZQY63ZP5Z5","to":"general-0"}'
    generateName: pair-placed-
    labels:
      app: pair
      pod-template-hash: placed
    name: pair-placed-2kchf
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: pair-placed
      uid: ff148ead-3b76-4ed6-9ccb-f8ffaf84f438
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
    schedulingGates:
    - name: steering.ebb.dev/kube-system
- metadata:
    annotations:
      ebb.dev/steered: '{"version":1,"stamp":"HRBHIECJFAJEBFACDSBUYLAA3K","to":"general-0"}'
    generateName: solo-placed-
    labels:
      app: solo
      pod-template-hash: placed
    name: solo-placed-w758n
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: solo-placed
      uid: 047882d4-cb31-4eaa-8820-6323a3b70818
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
    first: "2026-12-30T07:47:54.727365468Z"
    kind: change
    method: NodeGroupDeleteNodes
    time: "2026-12-30T07:47:54.727365468Z"
    traceID: ""
  events:
  - kind: Evicted
    message: Evicted. Its replacement fits on node general-0.
    node: general-1
    pod: default/pair-0
    pool: general
    time: "2026-12-30T07:48:00.293521903Z"
  - kind: Evicted
    message: Evicted. Its replacement solo-placed-w758n is Ready on node general-0.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:47:58.085568754Z"
  - kind: ReplacementStarted
    message: It is the only replica, so it keeps serving until its replacement is
      Ready.
    node: general-1
    pod: default/solo-0
    pool: general
    time: "2026-12-30T07:47:57.541717025Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 3 pods to evict.
    node: general-1
    pool: general
    time: "2026-12-30T07:47:56.837633444Z"
  - kind: Removed
    message: The node is gone.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:54.777923846Z"
  - kind: ScaledDown
    message: The autoscaler asked to delete general-2.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:54.748842613Z"
  - kind: HandedOver
    message: The autoscaler may now remove it.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:54.699608884Z"
  - kind: MinimumLowered
    message: Minimum lowered to 2. The original is 3.
    pool: general
    time: "2026-12-30T07:47:54.548493398Z"
  - kind: Emptied
    message: Every pod has been moved, and the node is out of load balancers.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:54.49182596Z"
  - kind: Claimed
    message: Cordoned by NodeOptimization, with 0 pods to evict.
    node: general-2
    pool: general
    time: "2026-12-30T07:47:53.9198501Z"
  - kind: PoolEnabled
    message: Pool general is enabled.
    pool: general
    time: "2026-12-30T07:47:53.861238113Z"
  - kind: DeletionGranted
    message: Ebb may now delete the emptied machines of fixed-size pools.
    time: "2026-12-30T07:47:53.635286825Z"
  - kind: OverrideSet
    message: The setting nodeOptimization.waitBeforeRemoving is now 0s, whatever the
      file says.
    time: "2026-12-30T07:47:53.010112688Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:47:52.789191071Z"
  - kind: Leading
    message: ebb_st5xhw is now the one that acts.
    time: "2026-12-30T07:47:52.533758812Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:47:52.150886044Z"
  - kind: WebhookWorking
    message: The API server reaches the webhook.
    time: "2026-12-30T07:47:49.878969966Z"
  - kind: Leading
    message: ebb_hq55qb is now the one that acts.
    time: "2026-12-30T07:47:47.738502837Z"
  - kind: SettingsLoaded
    message: The settings are in force.
    time: "2026-12-30T07:47:47.489444584Z"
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
        latestSample: "2026-12-30T07:47:52Z"
        used: 250m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:47:52Z"
        used: 500Mi
    solo:
      cpu:
        history: 5s
        latestSample: "2026-12-30T07:47:52Z"
        used: 265m
      memory:
        history: 5s
        latestSample: "2026-12-30T07:47:52Z"
        used: 532Mi
time: "2026-12-30T07:48:00.481656164Z"
uids:
  Deployment/pair: 2b14d76f-44c1-4638-ba2a-f524167e21d9
  Deployment/solo: 1368da9f-7471-4c91-96df-b0e746bc0ab2
  Node/general-0: 50faafb3-722b-46fb-9b39-b0efffc40c2f
  Node/general-1: 4a1dc347-c68d-4508-997b-3da17c79a5da
  Pod/anchor: 617afb60-a842-458d-854f-f2edd0d5030d
  Pod/pair-1: 9ead7ea5-b07e-47e2-9ef6-f51eab4f520a
  Pod/pair-placed-2kchf: 9f37755c-ee81-423c-8394-7b6cdc135b66
  Pod/solo-placed-w758n: 8f5ca129-d9d9-472d-86fd-0cc94997d211
  ReplicaSet/pair-placed: ff148ead-3b76-4ed6-9ccb-f8ffaf84f438
  ReplicaSet/solo-placed: 047882d4-cb31-4eaa-8820-6323a3b70818
