//go:build e2e

package e2e

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// envScreenshots names a folder for a picture of every page.
const envScreenshots = "EBB_SCREENSHOTS"

var consoleAddress = regexp.MustCompile(`(http://127\.0\.0\.1:\d+/\?secret=\w+)\n`)

// consoleTest is a cluster and a browser that the cases share.
type consoleTest struct {
	*testCluster
	tab *browser.Tab
	// admin is the address of a console that has every right.
	admin string
}

// play runs a case as a subtest, and reports whether it passed.
func (c consoleTest) play(name string, play func(*testing.T, consoleTest)) bool {
	c.t.Helper()
	return c.t.Run(name, func(t *testing.T) {
		cluster := *c.testCluster
		cluster.t = t
		play(t, consoleTest{&cluster, c.tab.For(t), c.admin})
	})
}

// step is a case that later ones build on, so its failure ends the test.
func (c consoleTest) step(name string, play func(*testing.T, consoleTest)) {
	c.t.Helper()
	if !c.play(name, play) {
		c.t.FailNow()
	}
}

// open shows a page of the admin's console.
func (c consoleTest) open(page string) {
	c.t.Helper()
	c.tab.Open(c.admin)
	c.tab.Open(page)
}

// openDump shows a page of a console for a dump, once it has filled in.
func (c consoleTest) openDump(b *clustertest.Builder, page string, flags ...string) {
	c.t.Helper()
	c.tab.Open(c.startConsole(path.Base(c.t.Name()), append(flags, "-f", writeDump(c.t, b))...))
	c.tab.Open(page)
	c.tab.WaitUntilGone(".working")
}

// screenshot takes a picture, if they are asked for.
func (c consoleTest) screenshot(name string) {
	c.t.Helper()
	if folder := os.Getenv(envScreenshots); folder != "" {
		c.tab.Screenshot(filepath.Join(folder, name+".png"))
	}
}

// startConsole runs `ebb ui`, and returns the address that it prints.
func (c *testCluster) startConsole(name string, flags ...string) (address string) {
	c.t.Helper()
	process, err := c.StartCommand(name, append([]string{"ui"}, flags...)...)
	require.NoError(c.t, err)
	c.waitFor(name+" to print its address", func(context.Context) error {
		log, err := process.Log()
		found := consoleAddress.FindStringSubmatch(log)
		if found == nil {
			return errors.Join(err, errors.New(log))
		}
		address = found[1]
		return nil
	})
	return address
}

// userWith makes a user with no rights but these, and returns the flag for its kubeconfig.
func (c *testCluster) userWith(name string, rule rbacv1.PolicyRule) string {
	c.t.Helper()
	meta, rbac := metav1.ObjectMeta{Name: name}, c.Client.RbacV1()
	_, roleErr := rbac.ClusterRoles().Create(c.t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, metav1.CreateOptions{})
	_, bindingErr := rbac.ClusterRoleBindings().Create(c.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}, metav1.CreateOptions{})
	config, loadErr := clientcmd.LoadFromFile(c.Kubeconfig(rig.UserTest))
	require.NoError(c.t, errors.Join(roleErr, bindingErr, loadErr))
	for _, user := range config.AuthInfos {
		user.Impersonate = name
	}
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	require.NoError(c.t, clientcmd.WriteToFile(*config, path))
	return "--kubeconfig=" + path
}

// tour opens each page until it shows its text, and checks what must hold on all of them.
func (c consoleTest) tour(pages map[string]string) {
	c.t.Helper()
	tab := c.tab
	const (
		overflows  = `() => document.documentElement.scrollWidth > innerWidth`
		background = `() => getComputedStyle(document.querySelector(".card")).backgroundColor`
		unlabelled = `() => [...document.querySelectorAll("a, button, select, input:not([type=hidden])")]
			.filter(e => !(e.matches("a, button") && e.textContent.trim() || e.ariaLabel || e.title || e.labels?.length)).map(e => e.outerHTML)`
	)
	for page, text := range pages {
		tab.Open(page)
		tab.WaitForText("#content", text)
		assert.Empty(c.t, browser.Eval[[]string](tab, unlabelled), page)
		c.assertOneTimeFormat()
		backgrounds := map[string]bool{}
		for _, scheme := range []browser.Scheme{browser.Dark, browser.Light} {
			tab.Prefer(scheme)
			backgrounds[browser.Eval[string](tab, background)] = true
			name, _, _ := strings.Cut(strings.Replace(page, "./", "overview", 1), "?")
			c.screenshot(name + "-" + string(scheme))
		}
		assert.Len(c.t, backgrounds, 2, page)
		for _, width := range []int{360, 1440} {
			tab.Resize(width, 900)
			assert.False(c.t, browser.Eval[bool](tab, overflows), "%s at %d pixels", page, width)
		}
	}
}

var timeOfDay = regexp.MustCompile(`\S*\d\d:\d\d:\d\d\w*`)

// assertOneTimeFormat returns the times that the page shows.
func (c consoleTest) assertOneTimeFormat() []string {
	c.t.Helper()
	times := timeOfDay.FindAllString(c.tab.Texts("main")[0], -1)
	for _, shown := range times {
		assert.Regexp(c.t, `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`, shown)
	}
	return times
}
