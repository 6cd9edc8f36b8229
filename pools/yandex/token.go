package yandex

import (
	"context"

	"github.com/yandex-cloud/go-sdk/v2/credentials"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// newTokenFile returns credentials that read an IAM token from a file for each
// call. A token lasts 12 hours at most, so something else must renew the file.
func newTokenFile(path string) (credentials.Credentials, error) {
	if _, err := tokenFile(path).IAMToken(context.Background()); err != nil {
		return nil, err
	}
	return tokenFile(path), nil
}

type tokenFile string

var _ credentials.NonExchangeableCredentials = tokenFile("")

func (tokenFile) YandexCloudAPICredentials() {}

// IAMToken gives no expiry, which keeps the SDK from caching the token.
func (f tokenFile) IAMToken(context.Context) (*credentials.CredentialsToken, error) {
	token, err := kit.ReadToken(string(f))
	if err != nil {
		return nil, err
	}
	return &credentials.CredentialsToken{Token: token}, nil
}
