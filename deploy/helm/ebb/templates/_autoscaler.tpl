{{/* The autoscaler's release, such as 1.35.2. */}}
{{- define "ebb.autoscaler.version" -}}
{{- $patches := dict "30" 7 "31" 5 "32" 7 "33" 6 "34" 5 "35" 2 "36" 1 -}}
{{- $nearest := (semver .Capabilities.KubeVersion.Version).Minor | min 36 -}}
{{- $parts := .Values.autoscaler.version | default (printf "1.%d" $nearest) | trimPrefix "v" | splitList "." -}}
{{- if eq (len $parts) 2 -}}
  {{- $parts = append $parts (get $patches (last $parts)) -}}
{{- end -}}
{{- join "." $parts -}}
{{- end }}

{{- define "ebb.autoscaler.minor" -}}
{{ (semver (include "ebb.autoscaler.version" .)).Minor }}
{{- end }}

{{/* What `ebb profile flags` prints, as a YAML list. */}}
{{- define "ebb.autoscaler.profileFlags" -}}
{{- $minor := include "ebb.autoscaler.minor" . | int -}}
{{- $given := dict -}}
{{- range $key, $value := .Values.settings.autoscalerProfile -}}
  {{- /* A key may also be in the camelCase that Azure prints. */ -}}
  {{- $folded := $key | replace "-" "" | lower -}}
  {{- if kindIs "invalid" $value | or (eq (toString $value) "") -}}
  {{- else if hasKey $given $folded -}}
    {{- fail (printf "settings.autoscalerProfile has %s in two spellings" $key) -}}
  {{- else -}}
    {{- $_ := set $given $folded $value -}}
  {{- end -}}
{{- end -}}
{{- $defaults := .Files.Get "files/profile.yaml" | fromYaml -}}
{{- $_ := set $defaults "expander" (ge $minor 33 | ternary "least-waste" "random") -}}
{{- range $key, $default := $defaults -}}
  {{- $value := dig ($key | replace "-" "") $default $given -}}
  {{- if eq $key "expander" -}}
    {{- if and (lt $minor 31) (contains "least-nodes" $value) -}}
      {{- fail "settings.autoscalerProfile.expander: least-nodes needs autoscaler.version 1.31 or later" -}}
    {{- end -}}
  {{- else if kindIs "string" $default -}}
    {{- $value = (mustDateModify $value (toDate "2006" "2000")).Sub (toDate "2006" "2000") -}}
  {{- else if kindIs "float64" $default -}}
    {{- $number := float64 $value -}}
    {{- $value = eq (floor $number) $number | ternary (int64 $number) $number -}}
  {{- end -}}
  {{- if and (eq $key "max-empty-bulk-delete") (ge $minor 32) -}}
    {{- $key = "max-scale-down-parallelism" -}}
  {{- end }}
- {{ printf "--%s=%v" $key $value }}
{{- end -}}
{{- end }}

{{/* The flags that Ebb depends on. */}}
{{- define "ebb.autoscaler.ownFlags" -}}
- --cloud-provider=externalgrpc
- --cloud-config=/etc/ebb/provider/cloud-config.yaml
- --namespace={{ .Release.Namespace }}
- --write-status-configmap=true
- --status-config-map-name=cluster-autoscaler-status
- --expendable-pods-priority-cutoff={{ include "ebb.priorityCutoff" . }}
- --address=:8085
{{- if (include "ebb.features" . | fromJson).grpcExpander }}
- --grpc-expander-url=127.0.0.1:8088
- --grpc-expander-cert=/etc/ebb/expander/ca.crt
{{- end }}
{{- end }}

{{/* What the cloud's own provider ignores when it compares groups, as a YAML list. --balancing-label replaces that comparison. */}}
{{- define "ebb.autoscaler.balancingFlags" -}}
{{- if not (toJson .Values.autoscaler.extraArgs | regexMatch `"--balancing[-_]label=`) -}}
{{- range get (.Files.Get "files/balancing.yaml" | fromYaml) .Values.backend.name | default list }}
- --balancing-ignore-label={{ . }}
{{- end }}
{{- /* An emptied node has this label and no cordon, so the autoscaler may take it for its group's template. */}}
- --balancing-ignore-label=node.kubernetes.io/exclude-from-external-load-balancers
{{- end -}}
{{- end }}

{{- define "ebb.autoscaler.flags" -}}
{{- $flags := concat (include "ebb.autoscaler.ownFlags" . | fromYamlArray) (include "ebb.autoscaler.profileFlags" . | fromYamlArray) -}}
{{- $taken := list "--max-empty-bulk-delete" "--max-scale-down-parallelism" -}}
{{- range $flags -}}
  {{- $taken = append $taken (splitList "=" . | first) -}}
{{- end -}}
{{- range .Values.autoscaler.extraArgs -}}
  {{- $name := splitList "=" . | first | replace "_" "-" -}}
  {{- if has $name $taken -}}
    {{- fail (printf "autoscaler.extraArgs may not set %s, since Ebb has to know its value. If settings or settings.autoscalerProfile has a key for it, use that" $name) -}}
  {{- end -}}
{{- end -}}
{{- concat $flags (include "ebb.autoscaler.balancingFlags" . | fromYamlArray) (.Values.autoscaler.extraArgs | default list) | toYaml -}}
{{- end }}

{{- define "ebb.autoscaler.container" -}}
name: cluster-autoscaler
{{ include "ebb.image" (list .Values.autoscaler.image (printf "v%s" (include "ebb.autoscaler.version" .))) }}
command: [/cluster-autoscaler]
args:
{{ include "ebb.autoscaler.flags" . }}
ports:
- {name: autoscaler, containerPort: 8085}
livenessProbe:
  httpGet: {path: /health-check, port: autoscaler}
  timeoutSeconds: 5
  failureThreshold: 6
resources:
  {{- toYaml .Values.autoscaler.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
volumeMounts:
- {name: provider, mountPath: /etc/ebb/provider, readOnly: true}
{{- if (include "ebb.features" . | fromJson).grpcExpander }}
- {name: expander-authority, mountPath: /etc/ebb/expander, readOnly: true}
{{- end }}
{{- end }}
