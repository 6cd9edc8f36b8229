package azuretest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// operation is a write that has been accepted.
type operation struct {
	pool    *Pool
	grows   bool
	deletes []*Machine
	status  string
	failure string
}

// begin records an operation and gives the reply its polling URL.
func (c *Cloud) begin(w http.ResponseWriter, r *http.Request, op *operation) {
	op.status = "InProgress"
	c.operations = append(c.operations, op)
	w.Header().Set("Azure-AsyncOperation", fmt.Sprintf("%s/operations/%d?api-version=2016-03-30", c.origin(r), len(c.operations)-1))
}

func (c *Cloud) getOperation(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || id < 0 || id >= len(c.operations) {
		Refuse(w, http.StatusNotFound, "NotFound", "There is no such operation.")
		return
	}
	body := Object{"status": c.operations[id].status}
	if code := c.operations[id].failure; code != "" {
		body["error"] = Object{"code": code, "message": "The operation did not complete."}
	}
	reply(w, http.StatusOK, body)
}

// deleteMachines takes a machine off the capacity each time that it is named.
func (c *Cloud) deleteMachines(w http.ResponseWriter, r *http.Request, pool *Pool, names []string, nameOf func(*Machine) string) bool {
	op := &operation{pool: pool}
	for _, name := range names {
		i := slices.IndexFunc(pool.Machines, func(m *Machine) bool { return nameOf(m) == name })
		if i < 0 {
			Refuse(w, http.StatusBadRequest, "InvalidParameter", fmt.Sprintf("The pool has no machine %q.", name))
			return false
		}
		op.deletes = append(op.deletes, pool.Machines[i])
	}
	for _, m := range op.deletes {
		if c.LateCapacity && m.State != "Deleting" {
			m.counted = true
		} else {
			pool.Capacity--
		}
		m.State = "Deleting"
	}
	pool.version++
	c.begin(w, r, op)
	w.WriteHeader(http.StatusAccepted)
	return true
}

// Settle finishes every operation, and brings every pool to its target.
func (c *Cloud) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pool := range c.pools {
		if pool.Agent != nil {
			pool.Agent.settle(pool)
		}
		pool.launch()
		pool.finishLaunches()
		pool.Capacity = pool.Target()
		pool.Machines = pool.Live()
	}
	for _, op := range c.operations {
		if op.status != "InProgress" {
			continue
		}
		op.status = "Succeeded"
		if op.grows && op.pool.LaunchFailure != "" {
			op.fail(op.pool.LaunchFailure)
		}
	}
}

// Abandon fails every unfinished operation with a code, and keeps the machines that it would have deleted.
func (c *Cloud) Abandon(code string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, op := range c.operations {
		if op.status != "InProgress" {
			continue
		}
		for _, m := range op.deletes {
			if !m.counted {
				op.pool.Capacity++
			}
			m.State, m.counted = "Succeeded", false
		}
		op.fail(code)
	}
}

func (op *operation) fail(code string) {
	op.status, op.failure = "Failed", code
	if agent := op.pool.Agent; agent != nil {
		agent.State, agent.scaleTo = "Failed", nil
	}
}
