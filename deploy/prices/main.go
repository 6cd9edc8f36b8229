// Command prices refreshes the built-in price lists from the clouds' own price APIs. `make prices` runs it from the root of the checkout.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
)

// leastKept is the share of the known types that a new list must have. With fewer, the API has changed its form.
const leastKept = 0.5

// source is one cloud's price API.
type source struct {
	name, endpoint string
	// read fills a list. The known one has the shapes that the API does not tell.
	read func(ctx context.Context, endpoint string, list, known *prices.List) error
}

var sources = map[ebbv1.Cloud]source{
	ebbv1.AWS:    {"AWS Price List API", "https://pricing.us-east-1.amazonaws.com", readAWS},
	ebbv1.Azure:  {"Azure Retail Prices API", "https://prices.azure.com", readAzure},
	ebbv1.Google: {"Google Cloud Billing Catalog API", "https://cloudbilling.googleapis.com", readGoogle},
}

func main() {
	dir := flag.String("dir", "internal/decide/prices/lists", "the folder of the lists")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var errs []error
	for _, name := range flag.Args() {
		if from, found := sources[ebbv1.Cloud(name)]; !found {
			errs = append(errs, fmt.Errorf("unknown cloud %q: want aws, azure or google", name))
		} else if err := refresh(ctx, from, prices.ListOf(ebbv1.Cloud(name)), *dir, time.Now()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", from.name, err))
		}
	}
	stop()
	if err := errors.Join(errs...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// refresh writes a cloud's list, or leaves the file as it is.
func refresh(ctx context.Context, from source, known *prices.List, dir string, now time.Time) error {
	list := &prices.List{
		PriceList: ebbv1.PriceList{Cloud: known.Cloud, Date: now.UTC().Format(time.DateOnly), Source: from.name},
		Types:     map[string]*prices.MachineType{},
	}
	if err := from.read(ctx, from.endpoint, list, known); err != nil {
		return err
	}
	if float64(len(list.Types)) < leastKept*float64(len(known.Types)) {
		return fmt.Errorf("it has prices for %d types, and the present list for %d", len(list.Types), len(known.Types))
	}
	var file bytes.Buffer
	if err := list.Write(&file); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, string(list.Cloud)+".csv"), file.Bytes(), 0o644) //nolint:gosec // It is a source file.
}

func add(list *prices.List, name string, shape prices.Shape, region string, hourly float64) {
	if hourly <= 0 {
		return // A type that is announced and not yet sold.
	}
	if list.Types[name] == nil {
		list.Types[name] = &prices.MachineType{Name: name, Shape: shape, Hourly: map[string]float64{}}
	}
	list.Types[name].Hourly[region] = hourly
}

// get passes the body of an answer to read.
func get(ctx context.Context, address string, header http.Header, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	} else {
		err = read(response.Body)
	}
	if err != nil {
		return &url.Error{Op: "Get", URL: address, Err: err}
	}
	return nil
}

func getJSON[T awsRegions | azurePage | googlePage](ctx context.Context, address string, header http.Header) (answer T, err error) {
	err = get(ctx, address, header, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}
