package access

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
)

const authorization, bearer = "authorization", "Bearer "

// Dial returns a connection to a coordinator, whose calls carry the role's token.
// dir is a folder of credentials. If it is empty, the address must be on loopback.
func Dial(ctx context.Context, address, dir string, role Role) (*grpc.ClientConn, error) {
	const option = "--coordinator"
	if dir != "" {
		config, err := clientTLS(dir)
		if err != nil {
			return nil, err
		}
		if _, err := readToken(dir, role); err != nil {
			return nil, err
		}
		return rpc.Dial(address, grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithPerRPCCredentials(pass{dir, role, true}))
	}
	host, port, err := split(option, address)
	if err != nil {
		return nil, err
	}
	ip, ok := loopback(ctx, host, net.DefaultResolver.LookupNetIP)
	if !ok {
		return nil, source.Errorf(source.Pos{File: option}, "%s is not on loopback, so it needs TLS and a token", address).
			Hintf("add --credentials DIR, with the coordinator's %s and %s.token in DIR", certificateFile, role)
	}
	local := net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, port))
	if dir, err = loopbackFolder(local); err != nil {
		return nil, err
	}
	return rpc.Dial(local.String(), grpc.WithPerRPCCredentials(pass{dir, role, false}))
}

// pass reads its token at every call, since a restart can change it. Without one
// nothing is sent, so a stranger on the port is not handed the user's data.
type pass struct {
	dir    string
	role   Role
	secure bool
}

func (p pass) RequireTransportSecurity() bool { return p.secure }

func (p pass) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if _, err := os.Stat(p.dir); errors.Is(err, fs.ErrNotExist) && !p.secure {
		return nil, status.Errorf(codes.Unavailable, "what listens there is not a coordinator that this account started: %s does not exist", p.dir)
	}
	token, err := readToken(p.dir, p.role)
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return map[string]string{authorization: bearer + token}, nil
}
