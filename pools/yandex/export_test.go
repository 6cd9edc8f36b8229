package yandex

const (
	MinSizeLabel = minSizeLabel
	MaxSizeLabel = maxSizeLabel
	PoolLabel    = poolLabel
)

type (
	Backend = backend
	Config  = backendConfig
)

var New = newBackend
