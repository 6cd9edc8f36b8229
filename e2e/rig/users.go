package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// User names a kubeconfig, and its holder in the audit log.
type User string

// The API server's users.
const (
	UserTest User = "test"
	// UserEbb, UserSecondEbb and UserHook each have a token of the chart's service account.
	UserEbb       User = "ebb"
	UserSecondEbb User = "ebb-2"
	UserHook      User = "hook"
	// UserAutoscaler has the chart's roles for the autoscaler.
	UserAutoscaler User = "autoscaler"
	// UserGuest has only the rights that a test binds to that name.
	UserGuest User = "guest"
	// UserNode is for a real kubelet, and the programs that come with one. It may do anything.
	UserNode User = "node"

	userScheduler         User = "scheduler"
	userControllerManager User = "controller-manager"
	userKwok              User = "kwok"
)

var (
	// superusers bypass RBAC.
	superusers = []User{UserTest, UserNode, userScheduler, userControllerManager, userKwok}
	boundUsers = []User{UserAutoscaler, UserGuest}
)

// The files that the API server takes its secrets from.
const (
	servingCertFile = "apiserver.crt"
	servingKeyFile  = "apiserver.key"
	signingKeyFile  = "service-accounts.key"
	tokensFile      = "tokens.csv"
)

// Kubeconfig returns the path of a user's kubeconfig.
func (r *Rig) Kubeconfig(user User) string { return r.path(string(user) + ".kubeconfig") }

func (r *Rig) writeCredentials(server string) error {
	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey(loopback, []net.IP{net.ParseIP(APIServiceIP)}, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	var tokens []byte
	for group, users := range map[string][]User{"system:masters": superusers, "rig:bound": boundUsers} {
		for _, user := range users {
			token := rand.Text()
			tokens = fmt.Appendf(tokens, "%s,%s,%s,%s\n", token, user, user, group)
			if err := clientcmd.WriteToFile(kubeconfig(server, servingCert, token), r.Kubeconfig(user)); err != nil {
				return err
			}
		}
	}
	return errors.Join(
		r.write(servingCertFile, servingCert),
		r.write(servingKeyFile, servingKey),
		r.write(signingKeyFile, signingKey),
		r.write(tokensFile, tokens),
	)
}

func kubeconfig(server string, authority []byte, token string) clientcmdapi.Config {
	const name = "rig"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
