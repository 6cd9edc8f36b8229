package yandex

const (
	MinSizeLabel = minSizeLabel
	MaxSizeLabel = maxSizeLabel
	PoolLabel    = poolLabel
)
