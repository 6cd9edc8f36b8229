package azure

type (
	Backend = backend
	Config  = backendConfig
)

var New = newBackend
