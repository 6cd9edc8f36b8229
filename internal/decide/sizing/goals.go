package sizing

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// allowedGaps is how much of a window may lack samples while the history still counts as full.
const allowedGaps = 24 * time.Hour

// burstMargin is wide, because a container that its limit throttles can show no more need than that limit.
const burstMargin = 25

// figure is a statistic of one resource's use, and the margin that a policy puts on it.
type figure struct {
	Coverage
	statistic    string
	used, margin int64
}

func figuresOf(policy settings.Policy, o Observed) (ofCPU, ofMemory figure) {
	peakPlus := func(margin int64) figure { return figure{o.Memory.Coverage, "peak", o.Memory.Peak, margin} }
	switch policy {
	case settings.Stability:
		return figure{o.CPU.Coverage, "p95", o.CPU.P95, 20}, peakPlus(30)
	case settings.Savings:
		return figure{o.CPU.Coverage, "p60", o.CPU.P60, 5}, peakPlus(5)
	default:
		return figure{o.CPU.Coverage, "p93", o.CPU.P93, 15}, peakPlus(10)
	}
}

func (f figure) measure(d dimension) *Measure {
	if f.Covered <= 0 {
		return nil
	}
	return &Measure{
		Statistic: f.statistic, Used: d.quantity(d.roundUp(f.used)), MarginPercent: f.margin,
		History: metav1.Duration{Duration: f.Covered.Round(time.Second)}, LatestSample: metav1.NewTime(f.Latest),
	}
}

// advisor works out the target of one container.
type advisor struct {
	Input
	rule     settings.Rule
	observed Observed
	// declared and current are the newest pod's, before Ebb and now. They only decide which reasons are worth giving.
	declared, current Declared

	reasons []Reason
}

// frame is what the settings and the container say about one resource.
type frame struct{ declared, current, floor, minimum, maximum int64 }

func (a *advisor) target(container string, pods []*corev1.Pod) (Target, Evidence) {
	floor, rule := a.Settings.Sizing.Floor, a.rule
	ofCPU, ofMemory := figuresOf(rule.Policy, a.observed)
	target := Target{
		CPU:    a.goal(cpu, ofCPU, frame{a.declared.CPU, a.current.CPU, int64(floor.CPU), int64(rule.Min.CPU), int64(rule.Max.CPU)}),
		Memory: a.goal(memory, ofMemory, frame{a.declared.Memory, a.current.Memory, int64(floor.Memory), int64(rule.Min.Memory), int64(rule.Max.Memory)}),
	}
	if target.CPU.Request > 0 {
		target.CPU.Burst = max(target.CPU.Request, atMost(plusPercent(a.observed.CPU.P99, burstMargin), int64(rule.Max.CPU)))
		target.CPU.Start = a.start(container, pods, ofCPU.margin)
	}
	if starved := a.observed.Starved; a.Now.Sub(starved) <= CPUWindow {
		a.note(cpu.because(CPUPressure, "It was short of CPU after a cut at %s, so it has its original request again.", starved.UTC().Format(time.RFC3339)))
		target.CPU.TakeBack = true
	}
	evidence := Evidence{CPU: ofCPU.measure(cpu), Memory: ofMemory.measure(memory)}
	if kill := a.observed.Kill; kill.matters(a.observed.Memory.Peak, a.Now) {
		target.Memory, evidence.LastOOMKill = a.afterKill(target.Memory, kill), new(metav1.NewTime(kill.At))
	}
	if at := a.observed.Kill.NodeAt; a.Now.Sub(at) <= MemoryWindow {
		a.note(memory.because(NodeOOM, "It was killed when its node ran out of memory at %s. That raises nothing, and nothing is lowered.", at.UTC().Format(time.RFC3339)))
		target.Memory.RaiseOnly = true
	}
	return target, evidence
}

func (a *advisor) note(reason Reason) { a.reasons = append(a.reasons, reason) }

func (a *advisor) goal(d dimension, f figure, in frame) Goal {
	if f.Covered <= 0 {
		a.note(d.because(NoHistory, "There are no samples to go by."))
		return Goal{}
	}
	goal := Goal{Request: d.roundUp(max(1, plusPercent(f.used, f.margin))), Floor: atMost(in.floor, in.maximum)}
	// Overrides can contradict each other, and then the minimum is the safer one.
	switch most := max(in.maximum, in.minimum); {
	case goal.Request < in.minimum:
		goal.Request = in.minimum
		a.note(d.because(AtMinimum, "The settings ask for at least %s.", d.format(in.minimum)))
	case in.maximum > 0 && goal.Request > most:
		a.note(d.because(AtMaximum, "It needs %s, and the settings allow %s.", d.format(goal.Request), d.format(most)))
		goal.Request = most
	}
	if doubt, doubtful := a.doubt(d, f.Coverage); doubtful {
		a.note(doubt)
		return Goal{Request: goal.Request, RaiseOnly: true}
	}
	full := min(cmp.Or(a.Settings.Sizing.FullHistory.Duration, d.window), d.window-allowedGaps)
	// Whole percents, so that the target does not change with every sample.
	cut := int64(min(f.Covered, full) * 100 / full)
	var kept int64
	if goal.KeepPercent = 100 - cut; goal.KeepPercent > 0 {
		kept = d.kept(in.declared, in.current, goal.KeepPercent)
	}
	switch stopsCut := min(max(kept, goal.Floor), in.current) > goal.Request; {
	case stopsCut && kept > in.declared:
		a.note(d.because(ThinHistory, "There are samples for %s of %s, which is too few to undo a raise.", text.Duration(f.Covered.Round(time.Second)), text.Duration(full)))
	case stopsCut && kept > goal.Floor:
		a.note(d.because(ThinHistory, "There are samples for %s of %s, which allows a cut of %d%%.", text.Duration(f.Covered.Round(time.Second)), text.Duration(full), cut))
	case stopsCut:
		a.note(d.because(AtFloor, "Cuts stop at %s.", d.format(goal.Floor)))
	}
	if goal.Floor <= goal.Request {
		goal.Floor = 0
	}
	return goal
}

// doubt returns the reason, if there is one, why the samples may understate the need.
func (a *advisor) doubt(d dimension, own Coverage) (_ Reason, doubtful bool) {
	switch age := a.Now.Sub(own.Latest); {
	case a.Usage.Problem != "":
		return d.because(FailingMetrics, "The usage could not be read, so nothing is lowered."), true
	case age > StaleAfter:
		return d.because(StaleMetrics, "The newest sample is %s old, so nothing is lowered.", text.Duration(age.Round(time.Minute))), true
	case own.Partial:
		return d.because(PartialMetrics, "A running replica has no recent sample, so nothing is lowered."), true
	}
	return Reason{}, false
}

// afterKill needs no history: the kill is evidence enough.
func (a *advisor) afterKill(goal Goal, kill Kill) Goal {
	a.note(memory.because(OOMKilled, "It ran out of memory with %s at %s.", memory.format(kill.Level), kill.At.UTC().Format(time.RFC3339)))
	raised := atMost(kill.raised(), int64(a.rule.Max.Memory))
	if raised < kill.raised() {
		a.note(memory.because(OOMCap, "Raises after OOM kills stop at %s.", memory.format(raised)))
	}
	if a.Now.Sub(kill.At) > MemoryWindow {
		// It still needs the higher limit, and the samples have had time to show what request.
		goal.Limit = raised
		return goal
	}
	return Goal{Request: goal.Request, RaiseOnly: true, Limit: raised, RecentKill: true}
}

// atMost takes a bound of zero to be none.
func atMost(amount, bound int64) int64 { return min(amount, cmp.Or(bound, amount)) }
