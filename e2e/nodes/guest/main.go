// Command guest is all that the node tests run in a guest, besides Kubernetes and Ebb.
//
//	guest          waits for a signal, as a pod's sandbox does
//	guest serve    is a web server that shuts down gracefully
//	guest call     calls URLs ten times a second, and counts the failures
//	guest gateway  is the HTTP CONNECT proxy by which the host reaches into the cluster
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// appAddress is where serve and call listen.
const appAddress = ":8080"

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(args) == 0 {
		<-ctx.Done()
		return nil
	}
	switch command, args := args[0], args[1:]; command {
	case "serve":
		return serve(ctx, args)
	case "call":
		return call(ctx, args)
	case "gateway":
		return gateway(ctx, args)
	default:
		return fmt.Errorf("there is no command %q", command)
	}
}

// listen serves until ctx ends, and then finishes the requests in flight.
func listen(ctx context.Context, address string, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
