package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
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
	p := pass{dir, role, false}
	return rpc.Dial(local.String(), grpc.WithContextDialer(p.dial), grpc.WithPerRPCCredentials(p))
}

// pass reads its token at every call, since a restart can change it.
type pass struct {
	dir    string
	role   Role
	secure bool
}

// dial keeps a connection on loopback only if one coordinator of this account had
// the port both before and after it was made. So a stranger on the port is sent
// nothing, and cannot hold a connection open until the coordinator is back.
func (p pass) dial(ctx context.Context, address string) (net.Conn, error) {
	before, _ := p.liveToken()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if after, err := p.liveToken(); err != nil || after != before {
		conn.Close()
		return nil, cmp.Or(err, errors.New("the coordinator has only just started"))
	}
	return conn, nil
}

// liveToken returns the token of loopback, if its coordinator is still alive.
func (p pass) liveToken() (string, error) {
	lock := flock.New(filepath.Join(p.dir, aliveFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	switch free, err := lock.TryRLock(); {
	case free || errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("what listens there is not a coordinator that this account started: none holds %s", p.dir)
	case err != nil:
		return "", err
	}
	return readToken(p.dir, p.role)
}

func (p pass) RequireTransportSecurity() bool { return p.secure }

func (p pass) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := readToken(p.dir, p.role)
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return map[string]string{authorization: bearer + token}, nil
}
