package rig

import (
	"context"
	"errors"
	"io"
	"net"
)

// StartService plays a Service in front of some replicas, until ctx ends. Each
// connection goes to the next one that listens. It returns its own address.
func (r *Rig) StartService(ctx context.Context, replicas ...string) (string, error) {
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return "", err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	relay(ctx, listener, replicas...)
	return address, nil
}

// relay passes a listener's connections on, until ctx ends.
func relay(ctx context.Context, listener net.Listener, replicas ...string) {
	context.AfterFunc(ctx, func() { listener.Close() }) //nolint:errcheck // No caller is left to tell.
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(ctx, caller, replicas, turn) //nolint:errcheck // The caller sees its connection break.
		}
	}()
}

func forward(ctx context.Context, caller net.Conn, replicas []string, turn int) error {
	for i := range replicas {
		replica, err := new(net.Dialer).DialContext(ctx, "tcp", replicas[(turn+i)%len(replicas)])
		if err != nil {
			continue
		}
		ended := make(chan error, 2)
		for to, from := range map[net.Conn]net.Conn{caller: replica, replica: caller} {
			go func() {
				_, err := io.Copy(to, from)
				ended <- err
			}()
		}
		return errors.Join(<-ended, caller.Close(), replica.Close())
	}
	return caller.Close()
}
