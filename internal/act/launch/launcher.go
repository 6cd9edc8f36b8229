// Package launch starts the machines of a replacement, and takes them away again if they come to nothing.
//
// Like a drain, it keeps no progress in memory. The record is in the state, and is written before what it describes.
package launch

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/timers"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	// checkInterval is the pause between questions to a provisioner about one machine.
	checkInterval = 3 * time.Second
	// withdrawalRetry is the pause before a withdrawal that failed is tried again.
	withdrawalRetry = 10 * time.Second
)

// Provisioner starts and withdraws machines.
type Provisioner interface {
	// Launch asks for a machine. After an error, the request may have been taken all the same.
	Launch(ctx context.Context, v *decide.View, launch state.Launch) error
	// Failure says why a machine will not come, as far as a view does not show that, or returns "".
	Failure(ctx context.Context, v *decide.View, launch state.Launch) (string, error)
	// Withdraw takes back a request, or a machine that never ran a pod. Doing so twice takes nothing more.
	Withdraw(ctx context.Context, v *decide.View, launch state.Launch) error
}

// Launcher is not safe for concurrent use.
type Launcher struct {
	*guarded.Client
	pools, karpenter Provisioner
	// checked and withdrawn pace the calls about each machine.
	checked, withdrawn timers.Set[string]
}

// New returns a Launcher.
func New(client *guarded.Client, pools, karpenter Provisioner) *Launcher {
	return &Launcher{Client: client, pools: pools, karpenter: karpenter}
}

func (l *Launcher) provisionerOf(launch state.Launch) Provisioner {
	if launch.NodeClaim != "" {
		return l.karpenter
	}
	return l.pools
}

// Start records an action that launches machines. They are asked for in later passes.
func (l *Launcher) Start(ctx context.Context, v *decide.View, action decide.Action) error {
	record := &state.Replacement{Phase: ebbv1.Launching, Since: v.Now, Planned: v.PlannedNodes(action.Moves)}
	var kinds []string
	var before, after float64
	for _, machine := range action.Launch {
		launch := state.Launch{Machine: machine.Public()}
		if machine.Pool.IsKarpenters() {
			launch.NodeClaim, launch.Labels = machine.Pool.Name+"-"+rand.String(5), offers.Pinned(machine.Offer)
		}
		record.Launches, kinds, after = append(record.Launches, launch), append(kinds, launch.Kind()), after+launch.HourlyPrice
	}
	for _, name := range action.Remove {
		n := v.Node(name)
		record.Remove = append(record.Remove, state.ReplacedNode{Name: name, PricedNode: state.PricedNode{Pool: n.PoolName(), HourlyPrice: v.HourlyPrice(n)}})
		before += v.HourlyPrice(n)
	}
	stored, err := l.edit(ctx, v.State.Replacement, func(s *state.State) { s.Replacement = record })
	if stored {
		l.Journal.Record(ebbv1.Event{Kind: ebbv1.EventLaunching, Pool: record.Remove[0].Pool, Related: action.Remove, Message: fmt.Sprintf(
			"To replace %s, at %s an hour, Ebb launches %s, at %s: %s.",
			text.Some(action.Remove, 3), text.Money(before), text.Count(len(kinds), "machine"), text.Money(after), strings.Join(kinds, ", "))})
	}
	return err
}

// edit changes the state, unless its replacement is no longer the one seen, since `ebb disconnect` writes it too.
func (l *Launcher) edit(ctx context.Context, seen *state.Replacement, change func(*state.State)) (stored bool, err error) {
	err = l.UpdateState(ctx, func(s *state.State) {
		if stored = reflect.DeepEqual(s.Replacement, seen); stored {
			change(s)
		}
	})
	return stored && err == nil, err
}

// Advance makes the change that is due for the replacement, if there is one, and reports whether it made any.
func (l *Launcher) Advance(ctx context.Context, v *decide.View) (changed bool, err error) {
	if v.State.Replacement == nil {
		l.checked, l.withdrawn = nil, nil
		return false, nil
	}
	if l.checked == nil {
		l.checked, l.withdrawn = timers.Set[string]{}, timers.Set[string]{}
	}
	decision, err := lifecycle.NextOfReplacement(v)
	switch change := decision.Due.(type) {
	case lifecycle.AskForMachine:
		return true, l.ask(ctx, v, change.Launch)
	case lifecycle.AdoptNode:
		return true, l.adopt(ctx, v, change)
	case lifecycle.BeginFilling:
		_, err := l.edit(ctx, v.State.Replacement, func(s *state.State) { s.Replacement.Phase, s.Replacement.Since = ebbv1.Filling, v.Now })
		return true, err
	case lifecycle.Conclude:
		return true, l.conclude(ctx, v, v.State.Replacement, change)
	case lifecycle.WithdrawMachine:
		return l.withdraw(ctx, v, change.Launch)
	case lifecycle.ForgetMachine:
		return true, l.forget(ctx, v, change)
	}
	if err != nil {
		return false, err
	}
	return l.checkOnLaunches(ctx, v)
}

func (l *Launcher) ask(ctx context.Context, v *decide.View, i int) error {
	launch := v.State.Replacement.Launches[i]
	launch.AskedAt = v.Now
	if stored, err := l.edit(ctx, v.State.Replacement, func(s *state.State) { s.Replacement.Launches[i] = launch }); !stored {
		return err
	}
	refusal := l.provisionerOf(launch).Launch(ctx, v, launch)
	if refusal == nil {
		return nil
	}
	// The view is behind that write.
	asked := *v.State.Replacement
	asked.Launches = slices.Clone(asked.Launches)
	asked.Launches[i] = launch
	conclusion := lifecycle.FailedLaunch(v, launch, refusal.Error())
	// A request that may have been taken has to be withdrawn.
	if !pools.IsRefusal(refusal) && !guarded.WasRefused(refusal) {
		conclusion.Unwanted = append(conclusion.Unwanted, launch)
	}
	return l.conclude(ctx, v, &asked, conclusion)
}

func (l *Launcher) adopt(ctx context.Context, v *decide.View, change lifecycle.AdoptNode) error {
	stored, err := l.edit(ctx, v.State.Replacement, func(s *state.State) {
		s.Replacement.Launches[change.Launch].Node = change.Node
		s.NoteLaunched(change.Node, v.Now)
	})
	if launch := v.State.Replacement.Launches[change.Launch]; stored {
		message := fmt.Sprintf("It is the %s that Ebb asked for.", launch.Kind())
		facts := &ebbv1.ActionFacts{By: ebbv1.Replacement, Started: launch.AskedAt, HourlyPrice: launch.HourlyPrice}
		l.Journal.Record(ebbv1.Event{Kind: ebbv1.EventLaunched, Node: change.Node, Pool: launch.Pool, Message: message, Action: facts}, v.Cluster.Node(change.Node))
	}
	return err
}

// checkOnLaunches asks the provisioners about the machines that are awaited.
func (l *Launcher) checkOnLaunches(ctx context.Context, v *decide.View) (changed bool, err error) {
	for _, launch := range v.State.Replacement.Launches {
		if !launch.IsAwaited() || !l.checked.Due(launch.Name, checkInterval, v.Now) {
			continue
		}
		failure, checkErr := l.provisionerOf(launch).Failure(ctx, v, launch)
		if err = errors.Join(err, checkErr); failure != "" {
			return true, errors.Join(err, l.conclude(ctx, v, v.State.Replacement, lifecycle.FailedLaunch(v, launch, failure)))
		}
	}
	return false, err
}

func (l *Launcher) conclude(ctx context.Context, v *decide.View, running *state.Replacement, conclusion lifecycle.Conclude) error {
	stored, err := l.edit(ctx, running, func(s *state.State) {
		for _, launch := range conclusion.Failed {
			if s.MayLaunch(launch.Machine, v.Now) {
				s.BarLaunches(launch.Machine, conclusion.Cause, v.Settings.Replacement.BackOff.Duration, v.Now)
			}
		}
		if s.Replacement = nil; len(conclusion.Unwanted) > 0 {
			s.Replacement = &state.Replacement{Phase: ebbv1.Withdrawing, Since: v.Now, Launches: conclusion.Unwanted, Remove: running.Remove}
		}
	})
	if stored && (conclusion.Cause != "" || len(conclusion.Unwanted) > 0) {
		message := fmt.Sprintf("%s Ebb withdraws %d of its %s.", conclusion.Cause, len(conclusion.Unwanted), text.Count(len(running.Launches), "machine"))
		l.Journal.Record(ebbv1.Event{Kind: ebbv1.EventWithdrawn, Pool: running.Remove[0].Pool, Message: strings.TrimSpace(message)})
	}
	return err
}

func (l *Launcher) withdraw(ctx context.Context, v *decide.View, i int) (bool, error) {
	launch := v.State.Replacement.Launches[i]
	if !l.withdrawn.Due(launch.Name, withdrawalRetry, v.Now) {
		return false, nil
	}
	err := l.provisionerOf(launch).Withdraw(ctx, v, launch)
	switch {
	case err == nil:
		return true, l.forget(ctx, v, lifecycle.ForgetMachine{Launch: i})
	case v.Now.Sub(v.State.Replacement.Since) > v.Settings.Replacement.LaunchTimeout.Duration:
		// By now the autoscaler has given up on the request too, or removes the empty node.
		return true, l.forget(ctx, v, lifecycle.ForgetMachine{Launch: i, Cause: fmt.Sprintf("It could not be withdrawn: %v.", err)})
	case errors.Is(err, ErrNotNow):
		return false, nil
	}
	return false, fmt.Errorf("withdrawing the %s: %w", launch.Kind(), err)
}

// ErrNotNow is a [Provisioner]'s answer while it cannot tell what there is to withdraw.
var ErrNotNow = errors.New("its pool is not known well enough")

func (l *Launcher) forget(ctx context.Context, v *decide.View, change lifecycle.ForgetMachine) error {
	stored, err := l.edit(ctx, v.State.Replacement, func(s *state.State) {
		if s.Replacement.Launches = slices.Delete(s.Replacement.Launches, change.Launch, change.Launch+1); len(s.Replacement.Launches) == 0 {
			s.Replacement = nil
		}
	})
	if launch := v.State.Replacement.Launches[change.Launch]; stored && change.Cause != "" {
		message := fmt.Sprintf("The %s is left to its autoscaler. %s", launch.Kind(), change.Cause)
		l.Journal.Record(ebbv1.Event{Kind: ebbv1.EventWithdrawn, Node: launch.Node, Pool: launch.Pool, Message: message})
	}
	return err
}
