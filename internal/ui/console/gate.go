package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

const (
	secretParameter = "secret"
	cookieName      = "ebb-console"
	prefixLength    = 16

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Gate is a port on loopback that lets in only the operator who opened it:
// not other machines, other sites in the browser, or this machine's other users.
type Gate struct {
	listener net.Listener
	secret   string
	// prefix is the pages' folder and the cookie's path. A browser sends a cookie to
	// every port of a host, so only a path that nobody knows keeps it from other servers.
	prefix string
}

// Listen opens a Gate at HOST:PORT, where the host is localhost or a loopback address.
func Listen(ctx context.Context, address string) (*Gate, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("want HOST:PORT, such as 127.0.0.1:8480: %w", err)
	}
	if host == "localhost" {
		host = "127.0.0.1" // A resolver could say otherwise.
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address, and the console acts with your kubeconfig: "+
			"use 127.0.0.1, [::1] or localhost, and reach it from elsewhere with ssh -L", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	return &Gate{listener: listener, secret: rand.Text(), prefix: "/" + strings.ToLower(rand.Text()[:prefixLength])}, nil
}

// Close frees the port.
func (g *Gate) Close() error { return g.listener.Close() }

// URL lets in whoever has it.
func (g *Gate) URL() string {
	return "http://" + g.listener.Addr().String() + "/?" + secretParameter + "=" + g.secret
}

func (g *Gate) guard(pages http.Handler, p printer) http.Handler {
	origins := http.NewCrossOriginProtection()
	pages = http.StripPrefix(g.prefix, pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !g.isOwnHost(r.Host):
			p.refuse(w, "This is not the console's address", "It answers only at "+g.listener.Addr().String()+", and at localhost on that port.")
		case origins.Check(r) != nil:
			p.refuse(w, "Another site asked for this change", "Nothing was changed. The console takes changes only from its own pages.")
		case isAsset(r.URL.Path):
			assets.ServeHTTP(w, r)
		case g.isSecret(r.URL.Query().Get(secretParameter)):
			//nolint:gosec // Loopback has no TLS, so the cookie cannot be Secure.
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: g.secret, Path: g.prefix + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, r, g.prefix+"/", http.StatusSeeOther)
		case slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return g.isSecret(c.Value) }):
			pages.ServeHTTP(w, r)
		default:
			p.refuse(w, "Open the address that ebb ui printed", "It holds a secret that keeps this machine's other users out, and is new at each start.")
		}
	})
}

// isOwnHost stops a site that has pointed its own name at loopback.
func (g *Gate) isOwnHost(host string) bool {
	own := g.listener.Addr().String()
	local := "localhost" + own[strings.LastIndex(own, ":"):]
	return slices.ContainsFunc([]string{own, local}, func(name string) bool {
		return strings.EqualFold(host, name) || strings.EqualFold(host+":80", name)
	})
}

func (g *Gate) isSecret(offered string) bool {
	return subtle.ConstantTimeCompare([]byte(offered), []byte(g.secret)) == 1
}

// refusal stands alone, with nothing of the cluster around it.
type refusal struct {
	Title, Detail string
	// Home is a relative link to the first page, for those who have passed the gate.
	Home string
}

func (p printer) refuse(w http.ResponseWriter, title, detail string) {
	write(p, w, http.StatusForbidden, "refusal", refusal{Title: title, Detail: detail})
}
