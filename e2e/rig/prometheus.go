package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
)

// StartPrometheus starts a rig with no control plane, only a Prometheus that
// holds the samples of an OpenMetrics text. It needs prometheus and promtool on PATH.
func StartPrometheus(ctx context.Context, binaries Binaries, dir string, samples []byte, flags ...string) (_ *Rig, url string, _ error) {
	return startAlone(binaries, dir, func(r *Rig) (string, error) { return r.startPrometheus(ctx, samples, flags) })
}

// StartVictoriaMetrics is [StartPrometheus] for a single-node VictoriaMetrics. It needs victoria-metrics on PATH.
func StartVictoriaMetrics(ctx context.Context, binaries Binaries, dir string, samples []byte, flags ...string) (_ *Rig, url string, _ error) {
	return startAlone(binaries, dir, func(r *Rig) (string, error) { return r.startVictoriaMetrics(ctx, samples, flags) })
}

func startAlone(binaries Binaries, dir string, start func(*Rig) (string, error)) (_ *Rig, url string, _ error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, "", err
	}
	r := &Rig{dir: dir, binaries: binaries}
	if url, err = start(r); err != nil {
		return nil, "", errors.Join(err, r.Close())
	}
	return r, url, nil
}

func (r *Rig) startPrometheus(ctx context.Context, samples []byte, flags []string) (string, error) {
	if err := errors.Join(r.write("samples.txt", samples), r.write("prometheus.yaml", nil)); err != nil {
		return "", err
	}
	// promtool reads the whole text again for each block.
	backfill := command("promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", r.path("samples.txt"), r.path("data"))
	var output bytes.Buffer
	backfill.Env, backfill.Stdout, backfill.Stderr = r.environment(), &output, &output
	if err := runChild(ctx, backfill); err != nil {
		return "", fmt.Errorf("backfilling Prometheus: %w: %s", err, &output)
	}
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"--config.file=" + r.path("prometheus.yaml"), "--storage.tsdb.path=" + r.path("data"), "--web.listen-address=" + address}
	if _, err := r.launch("prometheus", "prometheus", append(args, flags...)...); err != nil {
		return "", err
	}
	url := "http://" + address
	return url, r.WaitFor(ctx, "Prometheus", func(ctx context.Context) error { return ask(ctx, http.MethodGet, url+"/-/ready", nil) })
}

func (r *Rig) startVictoriaMetrics(ctx context.Context, samples []byte, flags []string) (string, error) {
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"-storageDataPath=" + r.path("data"), "-httpListenAddr=" + address}
	if _, err := r.launch("victoria-metrics", "victoria-metrics", append(args, flags...)...); err != nil {
		return "", err
	}
	url := "http://" + address
	if err := r.WaitFor(ctx, "VictoriaMetrics", func(ctx context.Context) error { return ask(ctx, http.MethodGet, url+"/health", nil) }); err != nil {
		return "", err
	}
	if err := ask(ctx, http.MethodPost, url+"/api/v1/import/prometheus", samples); err != nil {
		return "", fmt.Errorf("importing into VictoriaMetrics: %w", err)
	}
	// It answers an import before it has stored all of it.
	stored := fmt.Appendf(nil, "vm_rows_added_to_storage_total %d\n", bytes.Count(samples, []byte("} ")))
	if err := r.WaitFor(ctx, "the import", func(ctx context.Context) error {
		metrics, err := fetch(ctx, http.MethodGet, url+"/metrics", nil)
		if err == nil && !bytes.Contains(metrics, stored) {
			err = fmt.Errorf("its metrics lack %q", stored)
		}
		return err
	}); err != nil {
		return "", err
	}
	return url, ask(ctx, http.MethodGet, url+"/internal/force_flush", nil)
}

func ask(ctx context.Context, method, url string, body []byte) error {
	_, err := fetch(ctx, method, url, body)
	return err
}

func fetch(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}
