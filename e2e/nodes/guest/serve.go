package main

import (
	"context"
	"flag"
	"io"
	"io/fs"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"time"
)

// serve answers / with its pod's name, /cgroup/FILE with that file of its own
// cgroup, and /occupy/N once it has used N MiB of memory.
func serve(signalled context.Context, args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	startAfter := flags.Duration("start-after", 0, "how long it takes to start")
	linger := flags.Duration("linger", 0, "how long it serves on after SIGTERM, for kube-proxy to take it out")
	mebibytes := flags.Int("mebibytes", 0, "how much memory it needs to start")
	if err := flags.Parse(args); err != nil {
		return err
	}
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	occupy(*mebibytes)
	time.Sleep(*startAfter)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, name) // It fails only if the caller has gone.
	})
	mux.HandleFunc("GET /cgroup/{file}", func(w http.ResponseWriter, request *http.Request) {
		// These files claim a size of 0, which http.FileServer would believe.
		content, err := fs.ReadFile(os.DirFS("/sys/fs/cgroup"), request.PathValue("file"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		_, _ = w.Write(content) // As above.
	})
	mux.HandleFunc("GET /occupy/{mebibytes}", func(w http.ResponseWriter, request *http.Request) {
		amount, err := strconv.Atoi(request.PathValue("mebibytes"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		occupy(amount)
	})
	serving, stop := context.WithCancel(context.WithoutCancel(signalled))
	defer stop()
	context.AfterFunc(signalled, func() { time.AfterFunc(*linger, stop) })
	return listen(serving, appAddress, mux)
}

// occupy writes to each page, since the kernel charges only for those.
func occupy(mebibytes int) {
	blocks := make([][]byte, mebibytes)
	for i := range blocks {
		blocks[i] = make([]byte, 1<<20)
		for offset := 0; offset < len(blocks[i]); offset += os.Getpagesize() {
			blocks[i][offset] = 1
		}
	}
	runtime.KeepAlive(blocks)
}
