// Package browser drives the headless Chromium that is on PATH. It downloads
// nothing, and the browser can reach no host but loopback.
package browser

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

var flags = []string{
	"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars", "--disable-dev-shm-usage",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
	"--disable-crash-reporter", "--disable-features=MediaRouter", "--password-store=basic", "--use-mock-keychain",
	"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	// Chromium ends when its pipe closes, so it cannot outlive even a test that is killed.
	"--remote-debugging-pipe",
}

// Require ends the test if there is no Chromium. Call it before any slow set-up.
func Require(t testing.TB) string {
	t.Helper()
	return tooltest.Require(t, "chromium", "chromium-browser", "google-chrome")
}

func launch(t testing.TB) *rod.Browser {
	t.Helper()
	binary := Require(t)
	home := t.TempDir()
	args := append([]string{"--user-data-dir=" + filepath.Join(home, "profile")}, flags...)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root with one.
	}
	theirIn, toBrowser, inErr := os.Pipe()
	fromBrowser, theirOut, outErr := os.Pipe()
	require.NoError(t, errors.Join(inErr, outErr))

	var log bytes.Buffer
	cmd := exec.Command(binary, args...) //nolint:noctx // The cleanup ends it, with its children.
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles, cmd.Stderr = []*os.File{theirIn, theirOut}, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	connected := false
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group may have ended by itself.
		_ = cmd.Wait()                                      // It returns once no child holds the log open.
		require.NoError(t, errors.Join(toBrowser.Close(), fromBrowser.Close()))
		if !connected {
			t.Logf("Chromium said:\n%s", &log)
		}
	})
	require.NoError(t, errors.Join(theirIn.Close(), theirOut.Close()))

	browser := rod.New().Context(t.Context()).NoDefaultDevice().Client(cdp.New().Start(pipe{toBrowser, bufio.NewReader(fromBrowser)}))
	require.NoError(t, browser.Connect())
	connected = true
	return browser
}

// pipe carries the DevTools protocol, whose messages each end in a zero byte.
type pipe struct {
	to   io.Writer
	from *bufio.Reader
}

func (p pipe) Send(message []byte) error {
	_, err := p.to.Write(append(message, 0))
	return err
}

func (p pipe) Read() ([]byte, error) {
	message, err := p.from.ReadBytes(0)
	return bytes.TrimSuffix(message, []byte{0}), err
}
