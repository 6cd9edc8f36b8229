package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
)

type awsRegions struct {
	Regions map[string]struct {
		CurrentVersionURL string `json:"currentVersionUrl"`
	} `json:"regions"`
}

// awsRegion leaves out the Local Zones and the Wavelength Zones.
var awsRegion = regexp.MustCompile(`^[a-z]+(-gov)?-[a-z]+-\d$`)

// plainLinux picks one of a type's hundreds of lines.
var plainLinux = map[string]string{
	"TermType": "OnDemand", "MarketOption": "OnDemand", "Unit": "Hrs", "Tenancy": "Shared", "operation": "RunInstances", "CapacityStatus": "Used",
}

func readAWS(ctx context.Context, endpoint string, list, _ *prices.List) error {
	index, err := getJSON[awsRegions](ctx, endpoint+"/offers/v1.0/aws/AmazonEC2/current/region_index.json", nil)
	if err != nil {
		return err
	}
	for region, entry := range index.Regions {
		if !awsRegion.MatchString(region) {
			continue
		}
		// A region's file has hundreds of megabytes, and the CSV can be read a line at a time.
		address := endpoint + strings.TrimSuffix(entry.CurrentVersionURL, ".json") + ".csv"
		if err := get(ctx, address, nil, func(body io.Reader) error { return readAWSRegion(body, region, list) }); err != nil {
			return err
		}
	}
	return nil
}

func readAWSRegion(file io.Reader, region string, list *prices.List) error {
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = -1 // A few notes come before the header.
	var header []string
	for {
		line, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line[0] == "SKU":
			header = line
		case len(line) == len(header):
			if err := (awsLine{header, line}).addTo(list, region); err != nil {
				return err
			}
		}
	}
}

type awsLine struct{ header, fields []string }

func (l awsLine) field(column string) string {
	if i := slices.Index(l.header, column); i >= 0 {
		return l.fields[i]
	}
	return ""
}

func (l awsLine) addTo(list *prices.List, region string) error {
	for column, want := range plainLinux {
		if l.field(column) != want {
			return nil
		}
	}
	var errs []error
	number := func(column string) float64 {
		plain := strings.NewReplacer(",", "", " GiB", "", "NA", "").Replace(l.field(column))
		value, err := strconv.ParseFloat(cmp.Or(plain, "0"), 64)
		errs = append(errs, err)
		return value
	}
	shape := prices.Shape{Cores: number("vCPU"), MemoryGiB: number("Memory"), GPUs: number("GPU"), Architecture: "amd64"}
	if processor := l.field("Physical Processor"); strings.Contains(processor, "Graviton") || strings.Contains(processor, "Grace") {
		shape.Architecture = "arm64"
	}
	add(list, l.field("Instance Type"), shape, region, number("PricePerUnit"))
	return errors.Join(errs...)
}
