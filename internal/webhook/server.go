package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

// Server serves a [Handler] over TLS, at any path.
type Server struct {
	listener net.Listener
	server   *http.Server
}

// Listen binds the address. Until the certificates have been loaded every
// handshake fails, and the API server goes on without the webhook.
func Listen(ctx context.Context, address string, certificates *Certificates, handler Handler) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listening for the webhook: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /", handler)
	return &Server{listener: listener, server: &http.Server{
		Handler:      mux,
		TLSConfig:    &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificates.forHandshake},
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 10 * time.Second,
		IdleTimeout:  2 * time.Minute,
		ErrorLog:     slog.NewLogLogger(logr.ToSlogHandler(handler.Logger), slog.LevelInfo),
	}}, nil
}

// Address returns where the server listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Serve answers until ctx ends, and then finishes the reviews under way.
func (s *Server) Serve(ctx context.Context) error {
	stopped := make(chan error, 1)
	go func() { stopped <- s.server.ServeTLS(s.listener, "", "") }()
	select {
	case err := <-stopped:
		return fmt.Errorf("serving the webhook: %w", err)
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeoutSeconds*time.Second)
	defer cancel()
	if err := s.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return s.server.Close() // The API server has stopped waiting for the rest.
}
