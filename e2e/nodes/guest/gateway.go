package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const dialTimeout = 10 * time.Second

func gateway(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("gateway takes the address to listen on")
	}
	return listen(ctx, args[0], http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		target, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(request.Context(), "tcp", request.URL.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer target.Close() //nolint:errcheck // No caller is left to tell.
		if err := splice(w, target); err != nil {
			log.Printf("Cannot connect to %s: %v", request.URL.Host, err)
		}
	}))
}

// splice returns when either side has closed.
func splice(w http.ResponseWriter, target net.Conn) error {
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer caller.Close() //nolint:errcheck // No caller is left to tell.
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return err
	}
	ended := make(chan struct{}, 2)
	pipe := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // Both ends see their connection break.
		ended <- struct{}{}
	}
	go pipe(target, buffered)
	go pipe(caller, target)
	<-ended
	return nil
}
