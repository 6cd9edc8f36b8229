package control

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

const (
	// maxTargetBytes leaves the status, which holds them in base64, within a ConfigMap's 1 MiB.
	maxTargetBytes = 512 << 10
	// maxResizePause is the longest that the resizer rests in a large cluster. New sizes end it.
	maxResizePause = 10 * time.Second
)

// advice is the latest recommendation, as it is published.
type advice struct {
	encoded []byte
	sizes   decide.Sizes
	// problem says why there are no sizes.
	problem error
}

// adviceBox carries advice from the loop that makes it to the loop that acts.
type adviceBox struct {
	// latest is nil until this term has made a recommendation, and while sizing is off.
	latest atomic.Pointer[advice]
	// fresh receives when the sizes have changed, so that an OOM kill does not wait out a pause.
	fresh chan struct{}
}

func (l *loop) takeAdvice(report *sizing.Report) {
	if report == nil {
		l.advice.latest.Store(nil)
		return
	}
	next := &advice{}
	encoded, err := report.Targets.Encode()
	switch {
	case err != nil:
		next.problem = err
	case len(encoded) > maxTargetBytes:
		next.problem = fmt.Errorf("the sizes take %d KiB, and the status has room for %d", len(encoded)>>10, maxTargetBytes>>10)
	default:
		next.encoded = encoded
		next.sizes, next.problem = decide.DecodeSizes(state.PublishedSizing{Targets: encoded})
	}
	last := l.advice.latest.Swap(next)
	if last == nil || !bytes.Equal(last.encoded, next.encoded) {
		select {
		case l.advice.fresh <- struct{}{}:
		default:
		}
	}
}

// currentAdvice is empty while sizing is off. A new leader keeps up the last one's until it has its own.
func (l *loop) currentAdvice() advice {
	if !l.settings.get().Sizing.AutomaticallyOptimize {
		return advice{}
	}
	if latest := l.advice.latest.Load(); latest != nil {
		return *latest
	}
	if inherited := l.admitter.publication(); inherited.status != nil {
		return advice{encoded: inherited.status.Sizing.Targets, sizes: inherited.sizes}
	}
	return advice{}
}

// webhookProof does not wait for the keeper to notice a switch.
func (l *loop) webhookProof() *state.WebhookProof {
	if !l.admitter.uses().sizing {
		return nil
	}
	proof, _ := l.webhook.health.verdict()
	return proof
}

func (l *loop) sizingProblems() []string {
	var problems []string
	if problem := l.currentAdvice().problem; problem != nil {
		problems = append(problems, "No pod is sized: "+problem.Error())
	}
	if _, problem := l.webhook.health.verdict(); problem != nil {
		problems = append(problems, "The webhook: "+problem.Error())
	}
	return problems
}

// resizeIfDue looks at every pod, so a busy drain does not have it run on each pass.
func (l *loop) resizeIfDue(ctx context.Context, view *decide.View) (changed bool, err error) {
	latest := l.advice.latest.Load()
	if latest == nil || latest.sizes.Digest != view.Sizes.Digest {
		return false, nil // The view's sizes are inherited, or have just been replaced.
	}
	if view.Now.Before(l.nextResize) && view.Sizes.Digest == l.resizedTo {
		return false, nil
	}
	started := time.Now()
	changed, err = l.resizer.Advance(ctx, view)
	pause := idleTick
	if !changed {
		pause = max(pause, min(10*time.Since(started), maxResizePause))
	}
	l.nextResize, l.resizedTo = time.Now().Add(pause), view.Sizes.Digest
	return changed, err
}
