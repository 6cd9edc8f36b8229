package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/ebb-autoscaler/ebb/e2e/nodes/guest/traffic"
)

// requestTimeout is generous, because an emulated machine stalls for seconds when it starts a container.
const requestTimeout = 10 * time.Second

type caller struct {
	client *http.Client

	mu     sync.Mutex
	report traffic.Report
}

// call answers any request with its [traffic.Report].
func call(ctx context.Context, urls []string) error {
	// A new connection each time has kube-proxy choose again, and keeps net/http from retrying.
	c := &caller{client: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{DisableKeepAlives: true}}, report: traffic.Report{}}
	for _, url := range urls {
		c.report[url] = &traffic.Tally{Answers: map[string]int{}}
	}
	go func() {
		// A ticker would drop the requests that fall due in a stall.
		for due := time.Now(); ctx.Err() == nil; due = due.Add(traffic.Interval) {
			time.Sleep(time.Until(due))
			for _, url := range urls {
				go c.count(ctx, url)
			}
		}
	}()
	return listen(ctx, appAddress, c)
}

func (c *caller) count(ctx context.Context, url string) {
	started := time.Now()
	pod, err := c.get(ctx, url)
	c.mu.Lock()
	defer c.mu.Unlock()
	tally := c.report[url]
	if err != nil {
		tally.Failures = append(tally.Failures, fmt.Sprint(started.Format(time.StampMilli), ": ", err))
		return
	}
	tally.Answers[pod]++
	tally.Slowest = max(tally.Slowest, time.Since(started))
}

func (c *caller) get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (c *caller) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = json.NewEncoder(w).Encode(c.report) // It fails only if the caller has gone.
}
