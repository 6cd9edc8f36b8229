package aws

type (
	Backend = backend
	Options = backendOptions
)

var New = newBackend
