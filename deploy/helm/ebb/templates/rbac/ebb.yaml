{{- if .Values.rbac.create }}
{{- $features := include "ebb.features" . | fromJson }}

{{ include "ebb.clusterRole" (list . "plan") }}
- apiGroups: [""]
  resources: [nodes, pods, namespaces, resourcequotas, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
  verbs: [list, watch]
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices, deviceclasses, devicetaintrules], verbs: [list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{ include "ebb.role" (list . "plan" (include "ebb.autoscalerNamespace" .)) }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}

{{ include "ebb.role" (list . "state") }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [ebb-settings], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [ebb-state, ebb-status], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [ebb-events, ebb-traces, ebb-savings], verbs: [get, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [ebb], verbs: [get, update]}
{{- /* Kubernetes cannot limit a create by name. */}}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}

{{- /* All that an undo needs. No switch takes it away, since the upgrade or rollback that turns one off leaves its marks behind. */}}
{{- if not .Values.rbac.readOnly }}
{{ include "ebb.clusterRole" (list . "marks") }}
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [get, patch, delete]}
{{- /* The chart's, which exists only together with the policy that bounds the patch. */}}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [{{ include "ebb.webhook.name" . }}], verbs: [get, patch]}
{{- /* The one that Ebb makes for itself where no chart does. */}}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [ebb-{{ .Release.Namespace }}], verbs: [get, delete]}

{{ include "ebb.clusterRole" (list . "steering") }}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
{{- end }}

{{- if $features.eviction }}
{{ include "ebb.clusterRole" (list . "eviction") }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}

{{- if $features.replacement }}
{{ include "ebb.clusterRole" (list . "replacement") }}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list]}
{{- if $features.eviction }}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [create]}
{{- end }}
{{- end }}

{{- if .Values.rbac.advice }}
{{ include "ebb.clusterRole" (list . "advice") }}
- {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
{{- if not (dig "sizing" "prometheus" "url" "" .Values.settings) }}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
{{- end }}

{{ include "ebb.role" (list . "advice") }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [ebb-usage-{{ until 32 | join ", ebb-usage-" }}]
  verbs: [get, update, delete]

{{- /* Kubelets report there that their node ran out of memory. */}}
{{ include "ebb.role" (list . "oom" "default") }}
- {apiGroups: [""], resources: [events], verbs: [list]}
{{- end }}

{{- if $features.sizing }}
{{ include "ebb.clusterRole" (list . "sizing") }}
- {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
{{- end }}

{{- if $features.webhook }}
{{ include "ebb.role" (list . "webhook") }}
- {apiGroups: [""], resources: [secrets], resourceNames: [ebb-webhook], verbs: [get, update]}
{{- /* For the probe of the webhook. A policy allows only its dry run. */}}
- {apiGroups: [""], resources: [pods], verbs: [create]}
{{- end }}
{{- end }}
