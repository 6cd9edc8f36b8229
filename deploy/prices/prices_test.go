package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
)

// The servers are stand-ins, which answer in the forms that the clouds document.

const header = "type,architecture,cores,memoryGiB,gpus"

// refreshFrom returns the list's file without its date and source.
func refreshFrom(t *testing.T, cloud ebbv1.Cloud, knownLines string, api http.HandlerFunc) (string, error) {
	t.Helper()
	server := httptest.NewServer(api)
	defer server.Close()
	known, err := prices.ReadList(cloud, strings.NewReader("date,2020-01-01\nsource,old\n"+header+"\n"+knownLines))
	if err != nil {
		t.Fatal(err)
	}
	from, dir := sources[cloud], t.TempDir()
	from.endpoint = server.URL
	err = refresh(t.Context(), from, known, dir, time.Date(2027, 3, 4, 12, 0, 0, 0, time.UTC))
	file, readErr := os.ReadFile(filepath.Join(dir, string(cloud)+".csv"))
	if (err == nil) != (readErr == nil) {
		t.Fatalf("the refresh gave %v, and reading its file %v", err, readErr)
	}
	return strings.TrimPrefix(string(file), "date,2027-03-04\nsource,"+from.name+"\n"), err
}

func wantList(t *testing.T, got string, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAWSListsSharedLinuxMachinesOnDemand(t *testing.T) {
	answers := map[string]string{
		"/offers/v1.0/aws/AmazonEC2/current/region_index.json": `{"regions": {
			"eu-west-1": {"currentVersionUrl": "/1/eu-west-1/index.json"}, "us-east-1-bos-1": {"currentVersionUrl": "/1/local/index.json"}}}`,
		"/1/eu-west-1/index.csv": `"FormatVersion","v1.0"
"SKU","TermType","Unit","PricePerUnit","Instance Type","vCPU","Physical Processor","Memory","Tenancy","operation","CapacityStatus","GPU","MarketOption"
"A","OnDemand","Hrs","0.107","m5.large","2","Intel Xeon","8 GiB","Shared","RunInstances","Used","NA","OnDemand"
"B","OnDemand","Hrs","0.199","m5.large","2","Intel Xeon","8 GiB","Shared","RunInstances:0002","Used","NA","OnDemand"
"C","OnDemand","Hrs","0.113","m5.large","2","Intel Xeon","8 GiB","Dedicated","RunInstances","Used","NA","OnDemand"
"A","Reserved","Hrs","0.067","m5.large","2","Intel Xeon","8 GiB","Shared","RunInstances","Used","NA","OnDemand"
"D","OnDemand","Hrs","0.086","m6g.large","2","AWS Graviton2 Processor","8 GiB","Shared","RunInstances","Used","","OnDemand"
"E","OnDemand","Hrs","35.4","p4d.24xlarge","96","Intel Xeon","1,152 GiB","Shared","RunInstances","Used","8","OnDemand"
"F","OnDemand","Hrs","0.0","p4d.24xlarge","96","Intel Xeon","1,152 GiB","Shared","RunInstances","Used","8","CapacityBlock"
`}
	got, err := refreshFrom(t, ebbv1.AWS, "", func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answers[r.URL.Path])
	})
	wantList(t, got, err, header+",eu-west-1\nm5.large,amd64,2,8,0,0.107\nm6g.large,arm64,2,8,0,0.086\np4d.24xlarge,amd64,96,1152,8,35.4\n")
}

func TestAzureListsLinuxMachinesWithTheShapesThatAreKnown(t *testing.T) {
	item := func(size, product, sku string, price float64) string {
		return fmt.Sprintf(`{"armSkuName": %q, "armRegionName": "eastus", "productName": %q, "skuName": %q, "retailPrice": %v}`, size, product, sku, price)
	}
	got, err := refreshFrom(t, ebbv1.Azure, "Standard_B2s,amd64,2,4,0\n", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/second" {
			_, _ = fmt.Fprintf(w, `{"Items": [%s, %s, %s], "NextPageLink": null}`, item("Standard_D4plds_v6", "Virtual Machines Dpldsv6 Series", "D4plds v6", 0.156),
				item("Standard_E8s_v5", "Virtual Machines Esv5 Series", "E8s v5", 0.504), item("Standard_M8ms", "Virtual Machines MS Series", "M8ms", 1.54))
			return
		}
		_, _ = fmt.Fprintf(w, `{"Items": [%s, %s, %s], "NextPageLink": %q}`, item("Standard_B2s", "Virtual Machines BS Series", "B2s", 0.0416),
			item("Standard_B2s", "Virtual Machines BS Series Windows", "B2s", 0.0496), item("Standard_B2s", "Virtual Machines BS Series", "B2s Spot", 0.01), "http://"+r.Host+"/second")
	})
	wantList(t, got, err, header+",eastus\nStandard_B2s,amd64,2,4,0,0.0416\nStandard_D4plds_v6,arm64,4,8,0,0.156\nStandard_E8s_v5,amd64,8,64,0,0.504\nStandard_M8ms,,0,0,0,1.54\n")
}

func TestGooglePricesATypeByItsParts(t *testing.T) {
	t.Setenv(googleKeyVariable, "static")
	sku := func(description string, units, nanos int, regions string) string {
		return fmt.Sprintf(`{"description": %q, "serviceRegions": [%s], "pricingInfo": [{"pricingExpression": {"tieredRates": [{"unitPrice": {"units": "%d", "nanos": %d}}]}}]}`,
			description, regions, units, nanos)
	}
	const both, one = `"us-east1", "us-west1"`, `"us-east1"`
	got, err := refreshFrom(t, ebbv1.Google, "n2d-standard-4,amd64,4,16,0\ng2-standard-4,amd64,4,16,1\n", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Goog-Api-Key") != "static":
			w.WriteHeader(http.StatusForbidden)
		case r.FormValue("pageToken") == "":
			_, _ = fmt.Fprintf(w, `{"nextPageToken": "more", "skus": [%s, %s, %s]}`, sku("N2D AMD Instance Core running in Americas", 0, 3e7, both),
				sku("N2D AMD Instance Ram running in Americas", 0, 4e6, both), sku("Spot Preemptible N2D AMD Instance Core running in Americas", 0, 1e6, both))
		default:
			_, _ = fmt.Fprintf(w, `{"skus": [%s, %s, %s, %s]}`, sku("N2D AMD Custom Instance Core running in Americas", 0, 9e7, both), sku("G2 Instance Core running in Americas", 0, 2e7, both),
				sku("G2 Instance Ram running in Americas", 0, 3e6, both), sku("Nvidia L4 GPU running in Americas", 1, 5e8, one))
		}
	})
	wantList(t, got, err, header+",us-east1,us-west1\ng2-standard-4,amd64,4,16,1,1.628,\nn2d-standard-4,amd64,4,16,0,0.184,0.184\n")
}

func TestABadAnswerWritesNoList(t *testing.T) {
	for want, api := range map[string]http.HandlerFunc{
		"429 Too Many Requests":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"it has prices for 0 types": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"value": []}`) },
	} {
		if _, err := refreshFrom(t, ebbv1.Azure, "Standard_B2s,amd64,2,4,0\n", api); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
