package azuretest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// Credential gives out [Token], and calls nobody.
type Credential struct{}

// GetToken implements [azcore.TokenCredential].
func (Credential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: Token, ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// ClientOptions point the SDK at a stand-in, with short back-offs.
func ClientOptions(endpoint string) arm.ClientOptions {
	return arm.ClientOptions{ClientOptions: policy.ClientOptions{
		Cloud: cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: endpoint, Audience: endpoint},
		}},
		InsecureAllowCredentialWithHTTP: true,
		Retry:                           policy.RetryOptions{RetryDelay: time.Microsecond},
	}}
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		Refuse(w, http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid.")
	case r.URL.Query().Get("api-version") == "":
		Refuse(w, http.StatusBadRequest, "MissingApiVersionParameter", "The api-version parameter is required.")
	default:
		c.routes.ServeHTTP(w, r)
	}
}

func (c *Cloud) route(pattern, action string, handle http.HandlerFunc) {
	c.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.calls = append(c.calls, Call{Action: action, IsWrite: r.Method != http.MethodGet})
		if c.Denied[action] {
			Deny(w, r)
			return
		}
		handle(w, r)
	})
}

// Deny answers as ARM does when the caller's role lacks an action.
func Deny(w http.ResponseWriter, _ *http.Request) {
	Refuse(w, http.StatusForbidden, "AuthorizationFailed", "The client does not have authorization to perform this action.")
}

// Refuse answers with an error in ARM's form.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, Object{"error": Object{"code": code, "message": message}})
}

func reply(w http.ResponseWriter, status int, body Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // An error here means that the client has left.
}

func decode[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		Refuse(w, http.StatusBadRequest, "InvalidRequestContent", err.Error())
		return body, false
	}
	return body, true
}

// matches enforces If-Match.
func matches(w http.ResponseWriter, r *http.Request, etag string) bool {
	if wanted := r.Header.Get("If-Match"); wanted != "" && wanted != "*" && wanted != etag {
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", fmt.Sprintf("The ETag is %s, not %s.", etag, wanted))
		return false
	}
	return true
}

func (c *Cloud) origin(r *http.Request) string { return cmp.Or(c.LinkOrigin, "http://"+r.Host) }

// page answers with the part of a list that the request asks for.
func (c *Cloud) page(w http.ResponseWriter, r *http.Request, items []Object) {
	query := r.URL.Query()
	start, _ := strconv.Atoi(query.Get("skiptoken")) // The first page has none.
	start = min(max(start, 0), len(items))
	end := min(start+c.PageSize, len(items))
	body := Object{"value": items[start:end]}
	if end < len(items) {
		query.Set("skiptoken", strconv.Itoa(end))
		body["nextLink"] = c.origin(r) + r.URL.Path + "?" + query.Encode()
	}
	reply(w, http.StatusOK, body)
}
