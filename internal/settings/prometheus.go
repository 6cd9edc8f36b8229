package settings

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Prometheus replaces the metrics API as the source of usage, if it has a URL.
type Prometheus struct {
	// URL is the server's address. It may have a path, but no password or query.
	URL string `json:"url,omitempty"`
	// ClusterLabels picks this cluster's series on a server that holds several, as in "cluster=prod,region=eu".
	ClusterLabels SeriesLabels `json:"clusterLabels,omitempty"`
	// Tenant is sent with each query, in "tenantHeader". Like all settings it is published, so a secret belongs in
	// "headersFile".
	Tenant string `json:"tenant,omitempty"`
	// TenantHeader is the header that carries "tenant".
	// Default: "X-Scope-OrgID".
	TenantHeader string `json:"tenantHeader,omitempty"`
	// HeadersFile is a file with more headers to send, a "Name: value" on each line. It is read again for each query.
	HeadersFile string `json:"headersFile,omitempty"`
	// BearerTokenFile is a file with the token to send. It is read again as it is rotated.
	BearerTokenFile string `json:"bearerTokenFile,omitempty"`
	// CAFile is a file with the authority of the server's certificate.
	// Default: the system's.
	CAFile string `json:"caFile,omitempty"`
}

// SeriesLabels are name=value pairs with commas between them. An empty value stands for a series without that label.
type SeriesLabels string

// A quote or a tilde would be PromQL's, and as part of a value it would match nothing without a word.
var seriesLabel = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*=\s*([^\s"'~=][^"']*?)?\s*$`)

// Parse returns the values by name.
func (l SeriesLabels) Parse() (map[string]string, error) {
	labels := map[string]string{}
	if l == "" {
		return labels, nil
	}
	for pair := range strings.SplitSeq(string(l), ",") {
		parts := seriesLabel.FindStringSubmatch(pair)
		if parts == nil {
			return nil, errors.New("want labels such as cluster=prod,region=eu, with no quotes or patterns")
		}
		if _, repeated := labels[parts[1]]; repeated {
			return nil, errors.New("want each label once")
		}
		labels[parts[1]] = parts[2]
	}
	return labels, nil
}

func (p Prometheus) validate(r *report, at path) {
	if p == (Prometheus{}) {
		return
	}
	if key, err := p.firstProblem(); err != nil {
		r.require(false, at.child(key), err.Error())
	}
}

// Check says what is wrong, and quotes no value.
func (p Prometheus) Check() error {
	_, err := p.firstProblem()
	return err
}

func (p Prometheus) firstProblem() (key string, _ error) {
	switch address, err := url.Parse(p.URL); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return "url", errors.New("want a URL such as http://prometheus.monitoring:9090")
	case address.User != nil || address.RawQuery != "":
		// The settings are published in the status and in snapshots.
		return "url", errors.New("want a URL with no password or query; a token belongs in a bearer-token file")
	case !httpguts.ValidHeaderFieldValue(p.Tenant):
		return "tenant", errors.New("want a tenant with no control characters")
	case p.TenantHeader == "":
	case !httpguts.ValidHeaderFieldName(p.TenantHeader):
		return "tenantHeader", errors.New("want a header's name such as THANOS-TENANT")
	case strings.EqualFold(p.TenantHeader, "Authorization"):
		return "tenantHeader", errors.New("want a header that is no secret; credentials belong in a headers file")
	case p.Tenant == "":
		return "tenantHeader", errors.New("want a tenant to send in the tenant's header")
	}
	_, err := p.ClusterLabels.Parse()
	return "clusterLabels", err
}
