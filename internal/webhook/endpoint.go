package webhook

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Endpoint is how the API server reaches the webhook.
type Endpoint struct {
	// host is the name that the API server expects in the certificate.
	host   string
	client registrationv1.WebhookClientConfig
}

// ServiceEndpoint reads "name" or "name:port", a Service in the given namespace.
func ServiceEndpoint(namespace, service string) (Endpoint, error) {
	name, portText, hasPort := strings.Cut(service, ":")
	if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
		return Endpoint{}, fmt.Errorf("%q is not the name of a Service: %s", name, problems[0])
	}
	if !hasPort {
		portText = "443"
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return Endpoint{}, fmt.Errorf("%q is not a port", portText)
	}
	reference := &registrationv1.ServiceReference{Namespace: namespace, Name: name, Port: new(int32(port))}
	return Endpoint{host: name + "." + namespace + ".svc", client: registrationv1.WebhookClientConfig{Service: reference}}, nil
}

// URLEndpoint reads a URL, for an Ebb that no Service leads to.
func URLEndpoint(address string) (Endpoint, error) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return Endpoint{}, err
	case parsed.Scheme != "https" || parsed.Hostname() == "":
		return Endpoint{}, fmt.Errorf("%q must begin with https:// and a host", parsed.Redacted())
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return Endpoint{}, fmt.Errorf("%q may have no user, query or fragment", parsed.Redacted())
	}
	return Endpoint{host: parsed.Hostname(), client: registrationv1.WebhookClientConfig{URL: &address}}, nil
}
