package rig

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

// Release is Ebb's chart, rendered with the values in releases/NAME.values.yaml. The
// rendering is kept beside them so that the rig needs no helm, and a test holds it equal to helm's.
type Release string

// The releases.
const (
	// SidecarRelease has the kwok back end and placeholders, and no webhook.
	SidecarRelease Release = "sidecar"
	// WebhookRelease may also steer and size.
	WebhookRelease   Release = "webhook"
	CompanionRelease Release = "companion"
	UpstreamRelease  Release = "upstream"
)

// renderedNamespace stands for the release's in the files.
const renderedNamespace = "release-namespace"

//go:embed releases/*.rendered.yaml
var releases embed.FS

// In returns the release as it would be in a namespace.
func (r Release) In(namespace string) (manifest.Manifest, error) {
	text, err := releases.ReadFile("releases/" + string(r) + ".rendered.yaml")
	if err != nil {
		return nil, err
	}
	return manifest.Parse(strings.ReplaceAll(string(text), renderedNamespace, namespace))
}

// program is what a manifest says of one container.
type program struct {
	account account
	// args leave out the program's own path.
	args, env []string
}

func programIn(m manifest.Manifest, name string) (program, error) {
	container, deployment := m.Container(name)
	if container == nil {
		return program{}, fmt.Errorf("the release has no container named %s", name)
	}
	return programOf(container, account{deployment.Namespace, deployment.Spec.Template.Spec.ServiceAccountName}), nil
}

func programOf(container *corev1.Container, account account) program {
	p := program{account: account, args: slices.Concat(container.Command[min(1, len(container.Command)):], container.Args)}
	for _, variable := range container.Env {
		p.env = append(p.env, variable.Name+"="+variable.Value)
	}
	return p
}

// redirect changes the value of a flag that the program has, and adds none that it lacks.
func (p *program) redirect(flag, value string) {
	for i, arg := range p.args {
		if name, old, _ := strings.Cut(arg, "="); name == flag && old != "" {
			p.args[i] = flag + "=" + value
		}
	}
}
