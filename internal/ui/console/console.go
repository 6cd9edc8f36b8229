// Package console is the web console of `ebb ui`. It runs on the operator's
// machine and has no rights but those of the client that it is given.
package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/lru"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	headerTimeout = 10 * time.Second
	// apiTimeout bounds the reads and writes that a request waits for.
	apiTimeout = 30 * time.Second
	// remembered bounds the nodes whose pods' fates are kept, and the notices that nobody has fetched.
	remembered = 64
)

// Config describes a Console.
type Config struct {
	// Name tells the operator which cluster or dump this is.
	Name string
	// Namespace holds Ebb's ConfigMaps.
	Namespace string
	// Client is nil for a dump.
	Client kubernetes.Interface
	// Dump is shown instead of a live cluster, with DumpWarnings about what it lacks.
	Dump         *cluster.Cluster
	DumpWarnings []string
	// Settings may be nil. Otherwise they come from SettingsFile, and stand in for the cluster's own,
	// except in a live cluster's controls.
	Settings     *settings.Settings
	SettingsFile string
	// Plugin is nil unless commands have to begin with "kubectl ebb".
	Plugin *text.Plugin
	// Recommend sizes a cluster's containers.
	Recommend func(context.Context, decide.Input) (*sizing.Report, error)
}

// Console shows one cluster or dump.
type Console struct {
	config  Config
	printer printer

	apiServer contact[[]*corev1.ConfigMap]
	// edition rises with each switch and each request to plan again, and so outdates what is kept.
	edition atomic.Uint64
	surveys atomic.Uint64
	survey  kept[*survey]
	sizes   kept[derived[*sizing.Report]]
	// fates has a *kept[derived[[]podRow]] for each node that was looked at lately. They share one lane.
	fates     *lru.Cache
	fatesLane sync.Mutex
	notices   *lru.Cache
}

// New returns a Console. It reads nothing until someone looks.
func New(config Config) *Console {
	c := &Console{config: config, printer: newPrinter(config.Plugin), fates: lru.New(remembered), notices: lru.New(remembered)}
	c.sizes.maxAge = sizesMaxAge
	if !c.isDump() {
		c.survey.maxAge = surveyMaxAge
	}
	return c
}

func (c *Console) isDump() bool { return c.config.Dump != nil }

// Serve answers those who pass the gate, until ctx ends.
func (c *Console) Serve(ctx context.Context, gate *Gate) error {
	server := &http.Server{Handler: gate.guard(c.routes(ctx), c.printer), ReadHeaderTimeout: headerTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(gate.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// The pages all lie in one folder, so that relative links work under the gate's prefix.
var (
	overviewPage    = section{"./", "overview", "Overview"}
	nodesPage       = section{"nodes", "nodes", "Nodes"}
	nodePage        = section{"node", "node", "Nodes"}
	savingsPage     = section{"savings", "savings", "Savings"}
	eventsPage      = section{"events", "events", "Event log"}
	constraintsPage = section{"constraints", "constraints", "Optimization constraints"}
	sizesPage       = section{"sizes", "sizes", "Sizes"}
	poolsPage       = section{"pools", "pools", "Pools"}
	settingsPage    = section{"settings", "settings", "Settings"}
	tracesPage      = section{"traces", "traces", "Traces"}

	navigation = []section{overviewPage, nodesPage, savingsPage, eventsPage, constraintsPage, sizesPage, poolsPage, settingsPage, tracesPage}
)

// routes takes the context that work in the background runs under.
func (c *Console) routes(background context.Context) http.Handler {
	mux := http.NewServeMux()
	for at, show := range map[section]func(*visit){
		overviewPage:    showing((*visit).overview),
		nodesPage:       showing((*visit).nodes),
		nodePage:        showing((*visit).node),
		savingsPage:     showing((*visit).savings),
		eventsPage:      showing((*visit).events),
		constraintsPage: showing((*visit).constraints),
		sizesPage:       showing((*visit).sizeList),
		poolsPage:       showing((*visit).pools),
		settingsPage:    showing((*visit).settings),
		tracesPage:      showing((*visit).traces),
	} {
		handle := func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), apiTimeout)
			defer cancel()
			v := &visit{Console: c, background: background, at: at, w: w, r: r.WithContext(ctx), query: r.URL.Query()}
			if r.Method == http.MethodPost && v.act() {
				return
			}
			show(v)
		}
		mux.HandleFunc("GET "+at.pattern(), handle)
		mux.HandleFunc("POST "+at.pattern(), handle)
	}
	mux.HandleFunc("/", c.printer.notFound)
	return mux
}

func (p printer) notFound(w http.ResponseWriter, r *http.Request) {
	write(p, w, http.StatusNotFound, "refusal", refusal{
		Title: "There is no such page", Detail: "The console has nothing at this address.",
		Home: overviewPage.Path + strings.Repeat("../", strings.Count(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")),
	})
}
