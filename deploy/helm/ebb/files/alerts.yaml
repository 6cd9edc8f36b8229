# A plain Prometheus rule file. The chart wraps it in a PrometheusRule.
groups:
- name: ebb
  rules:
  - alert: EbbAutoscalerSilent
    expr: time() - max by (namespace) (ebb_autoscaler_last_call_timestamp_seconds) > 300
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: The autoscaler has stopped calling Ebb, so no node is being added.
      description: Read the log of the cluster-autoscaler container.
  - alert: EbbCallsFailing
    expr: |
      sum by (namespace) (rate(ebb_rpcs_total{code=~"Unavailable|Internal|DeadlineExceeded|PermissionDenied"}[10m]))
        / sum by (namespace) (rate(ebb_rpcs_total[10m])) > 0.1
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: More than a tenth of the autoscaler's calls fail.
      description: "`ebb trace` shows the calls and their errors."
  # Polling far outnumbers these calls, so the share above would hide them.
  - alert: EbbScaleUpFailing
    expr: |
      sum by (namespace) (
        (ebb_rpcs_total{method="NodeGroupIncreaseSize", code!="OK"} unless ebb_rpcs_total offset 30m)
          or increase(ebb_rpcs_total{method="NodeGroupIncreaseSize", code!="OK"}[30m])
      ) > 0
    labels: {severity: warning}
    annotations:
      summary: A request for more nodes has failed in the last half hour.
      description: "`ebb trace` shows the pool and the cloud's answer."
  - alert: EbbBackendFailing
    expr: max by (namespace) (ebb_backend_failing) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Ebb cannot read its back end, and answers with what it last saw.
      description: "`ebb status` gives the cloud's error."
  - alert: EbbHasNoLeader
    expr: absent(ebb_leader == 1)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No Ebb is acting, so a node that it has claimed stays out of service.
      description: Check Ebb's pods. `ebb disconnect` returns the nodes without them.
  - alert: EbbLoopStuck
    expr: time() - max by (namespace) (ebb_last_pass_timestamp_seconds) > 900
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Ebb's loop has not finished a pass in 15 minutes. Scale-up goes on.
      description: Read the leader's log, and delete its pod so that the other takes over.
  - alert: EbbLoopFailing
    expr: sum by (namespace) (increase(ebb_pass_failures_total[15m])) > 20
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Pass after pass of Ebb's loop ends in an error. Scale-up goes on.
      description: "`ebb events` has the error, as `Failed`."
  - alert: EbbSettingsRejected
    expr: max by (namespace) (ebb_settings_rejected) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Ebb's settings as written are not in force.
      description: "`ebb status` gives the line and the cause."
  - alert: EbbClaimStuck
    expr: max by (namespace) (ebb_oldest_claim_age_seconds) > 3 * 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A node has been on its way out for three hours.
      description: "`ebb status` names it, and `ebb why NODE` says what it waits for."
  - alert: EbbDrainsUndone
    expr: sum by (namespace) (increase(ebb_drains_total{outcome="undone"}[6h])) > 5
    labels: {severity: warning}
    annotations:
      summary: More than five drains have been undone in six hours, so pods move for nothing.
      description: "`ebb events` gives the cause of each."
  - alert: EbbPoolPaused
    expr: max by (namespace, pool) (ebb_pool_paused) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Ebb has paused its work in pool {{ $labels.pool }}.
      description: "`ebb status` says why, and `ebb pool resume` lifts the pause."
  - alert: EbbWebhookNotWorking
    expr: max by (namespace) (ebb_webhook_working) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The API server does not reach Ebb's webhook, so no pod is steered or cut.
      description: "`ebb status` gives the cause. A firewall may be closing port 9443."
  - alert: EbbLeftPaused
    expr: max by (namespace) (ebb_paused) == 1
    for: 24h
    labels: {severity: info}
    annotations:
      summary: Ebb has been paused or disconnected for a day.
      description: "`ebb resume` starts the work again."
