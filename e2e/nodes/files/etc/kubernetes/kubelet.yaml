apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
providerID: {{.ProviderID}}
cgroupDriver: cgroupfs
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Nothing serves names. This only spares each pod a warning.
clusterDNS: [10.96.0.10]
resolvConf: ""
kubeReserved: {memory: 256Mi}
# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
# Emulation makes idle work dear.
volumeStatsAggPeriod: 1h
nodeLeaseDurationSeconds: 240
