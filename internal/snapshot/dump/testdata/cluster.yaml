apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-01-01T00:00:00Z"
    labels:
      ebb.dev/pool: general
    name: n1
    resourceVersion: "10"
  status:
    allocatable:
      cpu: "4"
      memory: 16Gi
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      note: |
        größe
        ---
        - not an item
    labels:
      app: web
    name: web-0
    namespace: shop
  spec:
    containers:
    - image: example.com/web:1
      name: main
      resources:
        requests:
          cpu: 500m
    hostNetwork: true
    nodeName: n1
    priority: -1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: web
    namespace: shop
  spec:
    minAvailable: 50%
    selector:
      matchLabels:
        app: web
kind: List
metadata:
  resourceVersion: ""
