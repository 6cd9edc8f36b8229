package yandex

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/google/uuid"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"google.golang.org/grpc/metadata"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// idempotencyKey names a write. Given a key again, the cloud starts nothing and
// returns the first operation. Keys are computed from the request and the
// cloud's own state, so a restarted process, or another replica, finds the same.
type idempotencyKey string

func newKey(parts ...string) idempotencyKey {
	// Yandex asks for the form of a version 4 UUID.
	const version = 4
	return idempotencyKey(uuid.NewHash(sha256.New(), uuid.Nil, []byte(strings.Join(parts, "\x00")), version).String())
}

func (k idempotencyKey) attach(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "idempotency-key", string(k))
}

// updateKey returns the key for an update of a node group. A group is given the
// same size many times in its life, so the key includes the place in its
// history: the last operation, or the one before if the last is still running,
// since that may be this very write.
func (b *backend) updateKey(ctx context.Context, id pools.ID, u update) (idempotencyKey, error) {
	history, err := kit.ListAll(func(token string) ([]*operation.Operation, string, error) {
		page, err := b.nodeGroups.ListOperations(ctx,
			&k8s.ListNodeGroupOperationsRequest{NodeGroupId: string(id), PageSize: pageSize, PageToken: token})
		return page.GetOperations(), page.GetNextPageToken(), err
	})
	if err != nil {
		return "", callError("NodeGroupService.ListOperations", roleClusterViewer, err)
	}
	// The API promises no order.
	slices.SortStableFunc(history, func(x, y *operation.Operation) int {
		return y.GetCreatedAt().AsTime().Compare(x.GetCreatedAt().AsTime())
	})
	if len(history) > 0 && !history[0].GetDone() {
		history = history[1:]
	}
	var after string
	if len(history) > 0 {
		after = history[0].GetId()
	}
	return newKey("update", string(id), u.String(), after), nil
}
