# A first install that changes no node and no pod. docs/start.md takes it further, one step at a time.
settings:
  # Step 1: log what would happen. Read `ebb plan` and `ebb events`, and then make this false.
  dryRun: true

  # Step 2: one node at a time, each of which stays for half an hour in case it is needed back.
  nodeOptimization:
    minNodeAge: 1h
    waitBeforeRemoving: 30m
    maxAwaitingRemoval: 1
  evictor:
    enabled: false

  # Step 3: go below your pools' minimums.
  lowerMinimums: false

  # Step 4: pack more tightly. This grants Ebb the rights to keep a pod webhook.
  steering: false
