package main

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
)

type azurePage struct {
	Items []struct {
		Size    string  `json:"armSkuName"`
		Region  string  `json:"armRegionName"`
		Product string  `json:"productName"`
		SKU     string  `json:"skuName"`
		Hourly  float64 `json:"retailPrice"`
	}
	NextPageLink string
}

// notPlainLinux matches the other products and SKUs that are sold under a size's name.
var notPlainLinux = regexp.MustCompile(`Windows|Cloud ?Services|Dedicated ?Host|Spot|Low Priority|Promo`)

func readAzure(ctx context.Context, endpoint string, list, known *prices.List) error {
	next := endpoint + "/api/retail/prices?" + url.Values{"$filter": {"serviceName eq 'Virtual Machines' and priceType eq 'Consumption'"}}.Encode()
	for next != "" {
		page, err := getJSON[azurePage](ctx, next, nil)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if strings.HasPrefix(item.Size, "Standard_") && !notPlainLinux.MatchString(item.Product+" "+item.SKU) {
				add(list, item.Size, azureShape(item.Size, known), item.Region, item.Hourly)
			}
		}
		next = page.NextPageLink
	}
	return nil
}

// regularSize matches the sizes whose memory follows from their name. The largest of a series have less than that.
var regularSize = regexp.MustCompile(`^Standard_([DE])(2|4|8|16|32)([adlps]*)_v[4-9]$`)

// azureShape is zero for a size of which only the price is known, since the API tells no shapes.
func azureShape(size string, known *prices.List) prices.Shape {
	if t := known.Types[size]; t != nil && t.Cores > 0 {
		return t.Shape
	}
	parts := regularSize.FindStringSubmatch(size)
	if parts == nil {
		return prices.Shape{}
	}
	cores, _ := strconv.ParseFloat(parts[2], 64) // It is digits.
	shape := prices.Shape{Cores: cores, MemoryGiB: 4 * cores, Architecture: "amd64"}
	if parts[1] == "E" {
		shape.MemoryGiB *= 2
	} else if strings.Contains(parts[3], "l") {
		shape.MemoryGiB /= 2
	}
	if strings.Contains(parts[3], "p") {
		shape.Architecture = "arm64"
	}
	return shape
}
