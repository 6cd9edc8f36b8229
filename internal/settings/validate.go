package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	wantPositiveDuration = "want a duration above 0s"
	wantPositive         = "want 1 or more"
	wantNotNegative      = "want 0 or more"
	wantShare            = "want a share from 0 to 1, such as 0.5 for 50%"
)

var (
	kindPattern      = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	ownerKindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z][-a-z0-9]*(\.[-a-z0-9]+)*)?$`)
)

func (s *Settings) validate(r *report) {
	r.require(s.APIVersion == APIVersion, "apiVersion", "want "+APIVersion)
	r.require(s.Kind == Kind, "kind", "want "+Kind)
	s.NodeOptimization.validate(r, "nodeOptimization")
	r.require(s.Evictor.Interval.Duration > 0, "evictor.interval", wantPositiveDuration)
	r.require(isShare(s.Evictor.Threshold), "evictor.threshold", wantShare)
	s.Replacement.validate(r, "replacement")
	s.Prices.validate(r, "prices")
	s.Sizing.validate(r, "sizing")
	s.AutoscalerProfile.validate(r, "autoscalerProfile")
	for i, name := range s.SchedulerAliases {
		r.require(len(validation.IsDNS1123Subdomain(name)) == 0, path("schedulerAliases").index(i), "want a scheduler's name, in lower case")
	}
	for i, kind := range s.SafeOwnerKinds {
		r.require(ownerKindPattern.MatchString(kind), path("safeOwnerKinds").index(i), "want Kind or Kind.group, such as Rollout.argoproj.io")
	}
	for i, name := range s.ExcludeNamespaces {
		r.require(len(validation.IsDNS1123Label(name)) == 0, path("excludeNamespaces").index(i), "want the name of one namespace, in lower case")
	}
	for i, scratch := range s.ScratchPaths {
		if err := scratch.Validate(); err != nil {
			r.require(false, path("scratchPaths").index(i), err.Error())
		}
	}
	validatePools(r, s.Pools, "pools")
}

func (o NodeOptimization) validate(r *report, at path) {
	r.require(o.Interval.Duration > 0, at.child("interval"), wantPositiveDuration)
	r.require(o.DrainTimeout.Duration > 0, at.child("drainTimeout"), wantPositiveDuration)
	r.require(o.HandOverTimeout.Duration > 0, at.child("handOverTimeout"), wantPositiveDuration)
	r.require(o.BackOff.Duration > 0, at.child("backOff"), wantPositiveDuration)
	r.require(o.MaxMovesToMakeRoom >= 0, at.child("maxMovesToMakeRoom"), wantNotNegative)
	r.require(o.Breaker.BuyBacks >= 0, at.child("breaker.buyBacks"), wantNotNegative)
	r.require(o.Breaker.BuyBacks == 0 || o.Breaker.Window.Duration > 0, at.child("breaker.window"), wantPositiveDuration)
	for i, window := range o.AllowDuring {
		window.validate(r, at.child("allowDuring").index(i))
	}
}

func (w Window) validate(r *report, at path) {
	r.require(len(w.Days) <= daysInWeek, at.child("days"), "want at most 7 days")
	r.require(w.Start != endOfDay, at.child("start"), "write 00:00 and name the next day")
	// "Local" would mean one thing in the sidecar and another on the operator's machine.
	_, err := loadLocation(w.TimeZone)
	r.require(err == nil && w.TimeZone != "Local", at.child("timeZone"),
		fmt.Sprintf("want an IANA time zone such as Europe/Berlin, not %.60q", w.TimeZone))
}

func (p AutoscalerProfile) validate(r *report, at path) {
	r.require(p.MaxEmptyBulkDelete > 0, at.child(bulkDeleteKey), wantPositive)
	r.require(isShare(p.MaxTotalUnreadyPercentage/100), at.child("max-total-unready-percentage"), "want 0 to 100")
	r.require(p.OKTotalUnreadyCount >= 0, at.child("ok-total-unready-count"), wantNotNegative)
	r.require(isShare(p.ScaleDownUtilizationThreshold), at.child("scale-down-utilization-threshold"), wantShare)
	r.require(p.ScanInterval > 0, at.child("scan-interval"), wantPositiveDuration)
	chain := p.expanders()
	for i, name := range chain {
		if !slices.Contains(expanders, name) {
			r.require(false, at.child(expanderKey), unknownExpander(name))
			return
		}
		r.require(slices.Index(chain, name) == i, at.child(expanderKey), name+" is listed twice")
	}
}

func unknownExpander(name string) string {
	if meant, ok := closest(name, expanders); ok {
		return fmt.Sprintf("unknown expander %.60q; did you mean %q?", name, meant)
	}
	return fmt.Sprintf("unknown expander %.60q; want %s", name, strings.Join(expanders, ", "))
}

func validatePools(r *report, pools []Pool, list path) {
	firstLine := map[string]int{}
	for i, pool := range pools {
		at := list.index(i)
		r.require(pool.Name != "", at.child("name"), "every pool needs a name")
		r.require(isPrintable(pool.Name), at.child("name"), "want printable characters only")
		r.require(pool.MinSize >= 0, at.child("minSize"), wantNotNegative)
		r.require(isPrice(pool.HourlyPrice), at.child("hourlyPrice"), wantPrice)
		r.require(isPrice(pool.SpotHourlyPrice), at.child("spotHourlyPrice"), wantPrice)
		if line, seen := firstLine[pool.Name]; seen {
			r.require(false, at.child("name"), fmt.Sprintf("pool %.60q is already listed on line %d", pool.Name, line))
			continue
		}
		firstLine[pool.Name] = r.lines[at]
	}
}

func isShare(x float64) bool { return 0 <= x && x <= 1 }

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}
