package azure

import (
	"context"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// tokenFile is the path of an access token that something else renews.
type tokenFile string

func (f tokenFile) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := kit.ReadToken(string(f))
	if err != nil {
		return azcore.AccessToken{}, fmt.Errorf("--azure-token-file: %w", err)
	}
	// As one that has expired, the SDK asks for it again with every call.
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now()}, nil
}
