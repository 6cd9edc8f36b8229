package main

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
)

const (
	computeEngineSKUs = "/v1/services/6F81-5844-456A/skus"
	googleKeyVariable = "GOOGLE_API_KEY"
)

type googlePage struct {
	SKUs          []googleSKU `json:"skus"`
	NextPageToken string      `json:"nextPageToken"`
}

type googleSKU struct {
	Description    string   `json:"description"`
	ServiceRegions []string `json:"serviceRegions"`
	PricingInfo    []struct {
		PricingExpression struct {
			TieredRates []struct {
				UnitPrice struct {
					Units int64 `json:"units,string"`
					Nanos int64 `json:"nanos"`
				} `json:"unitPrice"`
			} `json:"tieredRates"`
		} `json:"pricingExpression"`
	} `json:"pricingInfo"`
}

// hourly returns the last tier's price, since a first one may be free.
func (sku googleSKU) hourly() (price float64) {
	for _, info := range sku.PricingInfo {
		for _, rate := range info.PricingExpression.TieredRates {
			price = float64(rate.UnitPrice.Units) + float64(rate.UnitPrice.Nanos)/1e9
		}
	}
	return price
}

// part is what Google sells: a core, a GiB or a GPU of a family, such as "n2 core".
type part string

var (
	// Spot, committed, custom and sole-tenant parts have more words.
	familyPart = regexp.MustCompile(`^([A-Z]\d[A-Z]?|Compute optimized)(?: Predefined| AMD| Arm)?(?: Instance)? (Core|Ram) running in `)
	gpuParts   = map[string]part{"Nvidia Tesla A100 GPU running in ": "a2 gpu", "Nvidia L4 GPU running in ": "g2 gpu"}
)

// part returns "" for a SKU that no listed type is made of.
func (sku googleSKU) part() part {
	if words := familyPart.FindStringSubmatch(sku.Description); words != nil {
		return part(strings.ToLower(strings.Replace(words[1], "Compute optimized", "C2", 1) + " " + words[2]))
	}
	for prefix, gpu := range gpuParts {
		if strings.HasPrefix(sku.Description, prefix) {
			return gpu
		}
	}
	return ""
}

// readGoogle prices the known types by their parts. A new type needs a line in the list first, with its shape.
func readGoogle(ctx context.Context, endpoint string, list, known *prices.List) error {
	parts, err := readGoogleParts(ctx, endpoint)
	if err != nil {
		return err
	}
	for name, t := range known.Types {
		family, _, _ := strings.Cut(name, "-")
		for region, core := range parts[part(family+" core")] {
			ram, gpu := parts[part(family+" ram")][region], parts[part(family+" gpu")][region]
			if ram > 0 && (gpu > 0 || t.GPUs == 0) {
				add(list, name, t.Shape, region, t.Cores*core+t.MemoryGiB*ram+t.GPUs*gpu)
			}
		}
	}
	return nil
}

// readGoogleParts returns each part's price by region.
func readGoogleParts(ctx context.Context, endpoint string) (map[part]map[string]float64, error) {
	key := os.Getenv(googleKeyVariable)
	if key == "" {
		return nil, errors.New("it needs an API key in " + googleKeyVariable)
	}
	parts := map[part]map[string]float64{}
	for token := ""; ; {
		page, err := getJSON[googlePage](ctx, endpoint+computeEngineSKUs+"?"+url.Values{"pageToken": {token}}.Encode(), http.Header{"X-Goog-Api-Key": {key}})
		if err != nil {
			return nil, err
		}
		for _, sku := range page.SKUs {
			name := sku.part()
			if parts[name] == nil {
				parts[name] = map[string]float64{}
			}
			for _, region := range sku.ServiceRegions {
				parts[name][region] = sku.hourly()
			}
		}
		if token = page.NextPageToken; token == "" {
			return parts, nil
		}
	}
}
