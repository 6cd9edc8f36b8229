package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = 50 * time.Millisecond
	// waitLimit is far above any healthy wait, so that only a fault reaches it.
	waitLimit = 3 * time.Minute
)

// Scheme is a value of prefers-color-scheme.
type Scheme string

// The schemes.
const (
	Light Scheme = "light"
	Dark  Scheme = "dark"
)

// Tab is the one tab of a browser of its own. Its methods fail the test.
type Tab struct {
	t          testing.TB
	page       *rod.Page
	complaints *complaints
}

type complaints struct {
	mu    sync.Mutex
	words []string
}

// Start starts a browser that ends with the test.
func Start(t testing.TB) *Tab {
	t.Helper()
	page, err := launch(t).Page(proto.TargetCreateTarget{})
	require.NoError(t, err)
	tab := &Tab{t: t, page: page, complaints: &complaints{}}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { tab.complain(e.ExceptionDetails.Exception.Description) },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source != proto.LogLogEntrySourceNetwork && e.Entry.Level == proto.LogLogEntryLevelError {
				tab.complain(e.Entry.Text)
			}
		},
	)()
	tab.Resize(1440, 900)
	return tab
}

// For returns the same tab, with methods that fail a subtest.
func (b *Tab) For(t testing.TB) *Tab { return &Tab{t: t, page: b.page, complaints: b.complaints} }

func (b *Tab) complain(words string) {
	b.complaints.mu.Lock()
	defer b.complaints.mu.Unlock()
	b.complaints.words = append(b.complaints.words, words)
}

// Complaints returns the scripts' exceptions, and what a Content-Security-Policy has blocked.
func (b *Tab) Complaints() []string {
	b.complaints.mu.Lock()
	defer b.complaints.mu.Unlock()
	return slices.Clone(b.complaints.words)
}

// Open loads an address, which may be relative to the present page.
func (b *Tab) Open(address string) {
	b.t.Helper()
	if !strings.HasPrefix(address, "http") {
		address = Eval[string](b, `to => new URL(to, location).href`, address)
	}
	b.navigate("opening "+address, func() error { return b.page.Navigate(address) })
}

// Click clicks a link or a button with the mouse, and waits for the next page.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.navigate("clicking "+selector, func() error { return b.on(selector, click) })
}

// Push clicks a button that leads to no other page.
func (b *Tab) Push(selector string) {
	b.t.Helper()
	b.until("pushing "+selector, func() error { return b.on(selector, click) })
}

func click(e *rod.Element) error { return e.Click(proto.InputMouseButtonLeft, 1) }

// Back goes to the page before, as the browser's button does.
func (b *Tab) Back() {
	b.t.Helper()
	history, err := b.page.GetNavigationHistory()
	require.NoError(b.t, err)
	b.navigate("going back", func() error {
		return proto.PageNavigateToHistoryEntry{EntryID: history.Entries[history.CurrentIndex-1].ID}.Call(b.page)
	})
}

// Clipboard returns the text that was last copied.
func (b *Tab) Clipboard() string {
	b.t.Helper()
	permissions := []proto.BrowserPermissionType{proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite}
	require.NoError(b.t, proto.BrowserGrantPermissions{Permissions: permissions}.Call(b.page.Browser()))
	return Eval[string](b, `() => navigator.clipboard.readText()`)
}

// Press presses a key on what has the focus, and waits for the next page.
func (b *Tab) Press(key input.Key) {
	b.t.Helper()
	b.navigate("pressing "+key.Info().Code, func() error { return b.page.Keyboard.Type(key) })
}

// Fill replaces the text of a field, which keeps the focus.
func (b *Tab) Fill(selector, text string) {
	b.t.Helper()
	b.until("filling "+selector, func() error {
		return b.on(selector, func(e *rod.Element) error { return errors.Join(e.SelectAllText(), e.Input(text)) })
	})
}

// Choose picks a list's option by its text.
func (b *Tab) Choose(selector, option string) {
	b.t.Helper()
	b.until("choosing "+option, func() error {
		return b.on(selector, func(e *rod.Element) error { return e.Select([]string{option}, true, rod.SelectorTypeText) })
	})
}

// Texts returns the visible text of each element that matches.
func (b *Tab) Texts(selector string) []string {
	b.t.Helper()
	return Eval[[]string](b, `selector => [...document.querySelectorAll(selector)].map(e => e.innerText)`, selector)
}

// Value returns what a field or a list holds.
func (b *Tab) Value(selector string) string {
	b.t.Helper()
	return Eval[string](b, `selector => document.querySelector(selector).value`, selector)
}

// WaitUntilGone waits, without a reload, until no element matches.
func (b *Tab) WaitUntilGone(selector string) {
	b.t.Helper()
	b.until(selector+" to go", func() error {
		if shown := b.Texts(selector); len(shown) > 0 {
			return fmt.Errorf("it shows %.2000q", shown)
		}
		return nil
	})
}

// WaitForText waits, without a reload, until an element that matches shows the text.
func (b *Tab) WaitForText(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s to show %q", selector, text), func() error {
		if shown := strings.Join(b.Texts(selector), "\n"); !strings.Contains(shown, text) {
			return fmt.Errorf("it shows %.2000q", shown)
		}
		return nil
	})
}

// Eval calls a JavaScript function in the page.
func Eval[T any](b *Tab, function string, args ...any) (value T) {
	b.t.Helper()
	result, err := b.page.Eval(function, args...)
	require.NoError(b.t, err)
	require.NoError(b.t, result.Value.Unmarshal(&value))
	return value
}

// Resize sets the window's inner size.
func (b *Tab) Resize(width, height int) {
	b.t.Helper()
	require.NoError(b.t, b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

// Prefer sets the colour scheme that the user is said to prefer.
func (b *Tab) Prefer(scheme Scheme) {
	b.t.Helper()
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: string(scheme)}}
	require.NoError(b.t, proto.EmulationSetEmulatedMedia{Features: features}.Call(b.page))
}

// Screenshot saves what the window shows as a PNG file.
func (b *Tab) Screenshot(path string) {
	b.t.Helper()
	picture, err := b.page.Screenshot(false, nil)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(path, picture, 0o600))
}

// on gives up soon, since the page may have replaced the element: the caller looks again.
func (b *Tab) on(selector string, act func(*rod.Element) error) error {
	page := b.page.Timeout(waitLimit / 6)
	defer page.CancelTimeout()
	element, err := page.Sleeper(rod.NotFoundSleeper).Element(selector)
	if err != nil {
		return err
	}
	return act(element.Sleeper(rod.DefaultSleeper))
}

func (b *Tab) navigate(what string, act func() error) {
	b.t.Helper()
	// Going back may bring a page with the mark that it got when it was left.
	mark := Eval[string](b, `mark => window.leftWith = mark`, rand.Text())
	b.until(what, act)
	b.until("the page after "+what, func() error {
		loaded, err := b.page.Eval(`mark => window.leftWith !== mark && document.readyState === "complete"`, mark)
		if err == nil && !loaded.Value.Bool() {
			return errors.New("none has loaded")
		}
		return err
	})
}

func (b *Tab) until(what string, try func() error) {
	b.t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(b.t.Context(), pollInterval, waitLimit, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	require.NoError(b.t, last, what)
}
