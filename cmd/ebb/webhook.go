package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/internal/control"
	"github.com/ebb-autoscaler/ebb/internal/webhook"
)

// webhookFlags say where the pod webhook is served.
type webhookFlags struct {
	flags                 *pflag.FlagSet
	address, service, url string
}

func addWebhookFlags(flags *pflag.FlagSet) *webhookFlags {
	f := &webhookFlags{flags: flags}
	flags.StringVar(&f.service, "webhook-service", "", "Service in --namespace, as name or name:port, through which the API server reaches the pod webhook (default: no webhook)")
	flags.StringVar(&f.url, "webhook-url", "", "https URL at which the API server reaches the pod webhook, where no Service can")
	flags.StringVar(&f.address, "webhook-address", ":9443", "host:port on which to serve the pod webhook")
	return f
}

// config returns nil if there is to be no webhook.
func (f *webhookFlags) config(namespace string) (*control.WebhookConfig, error) {
	config := &control.WebhookConfig{Address: f.address}
	var err error
	switch {
	case f.service != "" && f.url != "":
		return nil, errors.New("pass --webhook-service or --webhook-url, not both")
	case f.service != "":
		if config.Endpoint, err = webhook.ServiceEndpoint(namespace, f.service); err != nil {
			return nil, fmt.Errorf("--webhook-service: %w", err)
		}
	case f.url != "":
		if config.Endpoint, err = webhook.URLEndpoint(f.url); err != nil {
			return nil, fmt.Errorf("--webhook-url: %w", err)
		}
	case f.flags.Changed("webhook-address"):
		return nil, errors.New("--webhook-address has no use without --webhook-service or --webhook-url")
	default:
		return nil, nil
	}
	return config, nil
}
