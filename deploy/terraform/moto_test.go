package terraform

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

const motoProvider = `
provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints {
    eks = "http://%[1]s"
    iam = "http://%[1]s"
    sts = "http://%[1]s"
  }
}
`

// moto checks a policy's grammar. It does not judge a call by it.
func TestTheRealAWSProviderCreatesTheRole(t *testing.T) {
	t.Parallel()
	tofu := newTofu(t)
	tofu.write("eks/provider.tf", fmt.Sprintf(motoProvider, startMoto(t)))
	tofu.write("eks/terraform.tfvars", `
		cluster_arn             = "arn:aws:eks:eu-west-1:123456789012:cluster/prod"
		mode                    = "sidecar"
		delete_fixed_pool_nodes = true
		values                  = { settings = { pools = [{ name = "db", fixed = true }] } }
	`)
	tofu.run("eks", "init")

	assert.Contains(t, tofu.run("eks", "apply", "-auto-approve", "-no-color", "-target=aws_iam_role_policy.ebb"), "2 added")
}

// startMoto returns the address on which moto listens until the test ends.
func startMoto(t *testing.T) string {
	t.Helper()
	program := tooltest.Require(t, cmp.Or(os.Getenv("MOTO_SERVER"), "moto_server"))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(t, listener.Close())

	moto := exec.CommandContext(t.Context(), program, "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port))
	moto.Env = environment(t.TempDir())
	require.NoError(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() }) // The test's context has killed it.
	require.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address.String())
		return err == nil && connection.Close() == nil
	}, 3*time.Minute, 100*time.Millisecond, "moto should listen")
	return address.String()
}
