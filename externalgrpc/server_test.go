package externalgrpc_test

import (
	"crypto/tls"
	"io/fs"
	"net"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	certutil "k8s.io/client-go/util/cert"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

const serviceName = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"

func listenError(t *testing.T, address string, files externalgrpc.TLSFiles) error {
	t.Helper()
	_, err := externalgrpc.Listen(externalgrpc.Config{Address: address, TLS: files, Pools: poolstest.ReadCache(t, poolstest.TwoPools())})
	return err
}

func TestAnOpenAddressNeedsMutualTLS(t *testing.T) {
	// No port has this number, so even a broken check would bind nothing.
	for _, host := range []string{"", "0.0.0.0", "[::]", "192.0.2.1"} {
		require.ErrorContains(t, listenError(t, host+":99999", externalgrpc.TLSFiles{}), "needs mutual TLS", host)
	}
}

func TestListenExplainsABadConfig(t *testing.T) {
	none := externalgrpc.TLSFiles{}
	files := w.NewAuthority(t).Issue(t, t.TempDir())
	busy, _ := serve(t, externalgrpc.Config{Address: "localhost:0", Pools: poolstest.ReadCache(t, poolstest.TwoPools())})

	require.ErrorContains(t, listenError(t, busy, none), "address already in use")
	require.ErrorContains(t, listenError(t, "8086", none), "must be host:port or unix:///path")
	require.ErrorContains(t, listenError(t, "unix://relative.sock", none), "an absolute path")
	for want, bad := range map[string]externalgrpc.TLSFiles{
		"needs all three":                      {CertFile: files.Cert, KeyFile: files.Key},
		"and key absent.key":                   {CertFile: files.Cert, KeyFile: "absent.key", ClientCAFile: files.CA},
		"load the CA certificate " + files.Key: {CertFile: files.Cert, KeyFile: files.Key, ClientCAFile: files.Key},
	} {
		require.ErrorContains(t, listenError(t, anyLoopbackPort, bad), want)
	}
	_, err := externalgrpc.Listen(externalgrpc.Config{Address: anyLoopbackPort})
	require.ErrorContains(t, err, "pool cache")
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	path := w.SocketPath(t)
	address := "unix://" + path

	require.NoError(t, os.WriteFile(path, []byte("precious"), 0o600))
	require.ErrorContains(t, listenError(t, address, externalgrpc.TLSFiles{}), "not a socket")
	require.NoError(t, os.Remove(path), "the file must still be there")

	killed, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	require.NoError(t, err)
	killed.SetUnlinkOnClose(false)
	require.NoError(t, killed.Close())
	_, stop := serve(t, externalgrpc.Config{Address: address, Pools: poolstest.ReadCache(t, poolstest.TwoPools())})

	require.ErrorContains(t, listenError(t, address, externalgrpc.TLSFiles{}), "in use")
	assert.NotEmpty(t, connect(t, address, insecure.NewCredentials()).call("NodeGroups"))

	stop()
	_, err = os.Lstat(path)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func serveTLS(t *testing.T, files wire.TLSFiles) string {
	t.Helper()
	address, _ := serve(t, externalgrpc.Config{
		Pools: poolstest.ReadCache(t, poolstest.TwoPools()),
		TLS:   externalgrpc.TLSFiles{CertFile: files.Cert, KeyFile: files.Key, ClientCAFile: files.CA},
	})
	return address
}

// admits reports whether a new connection can make a call.
func admits(t *testing.T, address string, transport credentials.TransportCredentials) bool {
	t.Helper()
	_, err := connect(t, address, transport).try("NodeGroups")
	require.Contains(t, []codes.Code{codes.OK, codes.Unavailable}, status.Code(err))
	return err == nil
}

func mutualTLS(t *testing.T, files wire.TLSFiles) credentials.TransportCredentials {
	t.Helper()
	transport, err := wire.MutualTLS(files, logr.Discard())
	require.NoError(t, err)
	return transport
}

func TestTLSAdmitsOnlyClientsOfTheCA(t *testing.T) {
	authority := w.NewAuthority(t)
	address := serveTLS(t, authority.Issue(t, t.TempDir()))
	client := authority.Issue(t, t.TempDir())
	stranger := w.NewAuthority(t).Issue(t, t.TempDir())
	stranger.CA = client.CA
	roots, err := certutil.NewPool(client.CA)
	require.NoError(t, err)

	assert.True(t, admits(t, address, mutualTLS(t, client)))
	assert.False(t, admits(t, address, mutualTLS(t, stranger)), "a certificate of another CA")
	assert.False(t, admits(t, address, credentials.NewTLS(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12})), "no certificate")
	assert.False(t, admits(t, address, insecure.NewCredentials()), "plaintext")
}

func TestTLSFilesAreReloadedAndABadEditKeepsTheLastGood(t *testing.T) {
	dir := t.TempDir()
	first, second := w.NewAuthority(t), w.NewAuthority(t)
	files := first.Issue(t, dir)
	address := serveTLS(t, files)
	oldClient, newClient := first.Issue(t, t.TempDir()), second.Issue(t, t.TempDir())
	assert.True(t, admits(t, address, mutualTLS(t, oldClient)))
	assert.False(t, admits(t, address, mutualTLS(t, newClient)))

	second.Issue(t, dir)
	oldClient.CA = newClient.CA
	assert.True(t, admits(t, address, mutualTLS(t, newClient)))
	assert.False(t, admits(t, address, mutualTLS(t, oldClient)), "the old client CA is no longer trusted")

	for _, path := range []string{files.CA, files.Key, files.Cert} {
		require.NoError(t, os.WriteFile(path, []byte("half written"), 0o600))
		assert.True(t, admits(t, address, mutualTLS(t, newClient)))
	}
}

func TestTheProviderIsHealthyOnceTheBackendIsRead(t *testing.T) {
	cache := pools.NewCache(poolstest.TwoPools(), pools.CacheOptions{})
	client := grpc_health_v1.NewHealthClient(start(t, externalgrpc.Config{Pools: cache}).conn)
	serving := func(service string) bool {
		reply, err := client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service})
		return assert.NoError(t, err) && reply.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING
	}

	assert.True(t, serving(""))
	assert.False(t, serving(serviceName))
	require.NoError(t, cache.Refresh(t.Context()))
	require.Eventually(t, func() bool { return serving(serviceName) }, patience, poll)
}

func TestReflectionDescribesTheProvider(t *testing.T) {
	ca := start(t, externalgrpc.Config{Pools: poolstest.ReadCache(t, poolstest.TwoPools())})
	stream, err := grpc_reflection_v1.NewServerReflectionClient(ca.conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)

	require.NoError(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: serviceName},
	}))
	reply, err := stream.Recv()
	require.NoError(t, err)
	assert.NotEmpty(t, reply.GetFileDescriptorResponse().GetFileDescriptorProto())
}

// stopDuringScaleUp stops a server while the back end holds a call. It returns
// once the server refuses new connections. The call's result arrives when Serve
// has returned.
func stopDuringScaleUp(t *testing.T) (release func(), result <-chan error) {
	t.Helper()
	backend, path := poolstest.TwoPools(), w.SocketPath(t)
	_, stop := serve(t, externalgrpc.Config{Address: "unix://" + path, Pools: poolstest.ReadCache(t, backend)})
	ca := connect(t, "unix://"+path, insecure.NewCredentials())
	release = backend.Hang(poolstest.IncreaseSize)
	t.Cleanup(release)

	done := make(chan error, 1)
	go func() {
		_, err := ca.try("NodeGroupIncreaseSize", resize("general", 1))
		stop()
		done <- err
	}()
	require.Eventually(t, func() bool { return backend.Calls(poolstest.IncreaseSize) == 1 }, patience, poll)
	go stop()
	require.Eventually(t, func() bool {
		_, err := os.Lstat(path)
		return err != nil
	}, patience, poll)
	return release, done
}

func TestStoppingLetsACallFinish(t *testing.T) {
	release, result := stopDuringScaleUp(t)
	release()
	require.NoError(t, <-result)
}

func TestStoppingDoesNotWaitForAHungCall(t *testing.T) {
	t.Parallel()
	_, result := stopDuringScaleUp(t)
	assert.Equal(t, codes.Unavailable, status.Code(<-result))
}
