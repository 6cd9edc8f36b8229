package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/calls"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

type callList struct {
	metav1.TypeMeta `json:",inline"`

	Calls []calls.Call `json:"calls"`
}

var callStyles = map[calls.Kind]style{calls.Polling: faint, calls.Change: green, calls.Altered: yellow, calls.Failed: red}

// Calls writes the autoscaler's recent calls.
func (p Printer) Calls(recent []calls.Call) error {
	list := callList{ebbv1.TypeMeta("CallList"), append([]calls.Call{}, recent...)}
	return show(p, list, func(page *page, list callList) {
		rows := make([][]cell, len(list.Calls))
		for i, call := range list.Calls {
			rows[i] = cells(text.Time(call.Time), call.Method, call.Code, strconv.Itoa(call.Count), timeCovered(call), slowest(call), orDash(call.Pool), call.Detail())
			rows[i][1].style = callStyles[call.Kind]
		}
		page.table([]string{"LAST", "CALL", "CODE", "COUNT", "OVER", "SLOWEST", "POOL", "DETAIL"}, rows)
	})
}

// Call writes one call of a stream.
func (p Printer) Call(call calls.Call) error {
	return stream(p, call, func(page *page, call calls.Call) {
		page.WriteString(text.Time(call.Time) + "   " + page.styled(callStyles[call.Kind], fmt.Sprintf("%-27s", call.Method)))
		outcome := call.Code + " in " + slowest(call)
		if call.Count > 1 {
			outcome = fmt.Sprintf("%s %d times over %s, slowest %s", call.Code, call.Count, timeCovered(call), slowest(call))
		}
		if call.Pool != "" {
			outcome += "   pool/" + call.Pool
		}
		page.linef("   %s", strings.TrimSpace(outcome+"   "+call.Detail()))
	})
}

func timeCovered(call calls.Call) string {
	if call.Count == 1 {
		return "-"
	}
	return call.Time.Sub(call.First).Round(time.Second).String()
}

// slowest keeps three digits, which is as many as mean anything.
func slowest(call calls.Call) string {
	unit := time.Microsecond
	for call.Slowest.Duration/unit >= 1000 {
		unit *= 10
	}
	return call.Slowest.Round(unit).String()
}
