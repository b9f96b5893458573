package access

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/mixwell/mixwell/shared/source"
)

// A Door is a listener and the tokens that pass it.
type Door struct {
	net.Listener
	// TLS is nil on loopback with no credentials. The listener does not apply it.
	TLS *tls.Config

	dir    string // where the tokens are
	tokens map[Role]string
	forget func()
}

// Listen listens at the address given by the named option. dir is a folder of
// credentials. If it is empty, the address must be on loopback.
func Listen(ctx context.Context, option, address, dir string) (*Door, error) {
	d := &Door{dir: dir, tokens: newTokens(), forget: func() {}}
	var err error
	if dir != "" {
		if err = d.read(dir); err != nil {
			return nil, err
		}
	}
	if d.Listener, err = d.listen(ctx, option, address); err != nil {
		return nil, err
	}
	if dir == "" {
		if err := d.publish(); err != nil {
			d.Close()
			return nil, fmt.Errorf("cannot write the tokens for loopback: %w; set HOME or XDG_CONFIG_HOME, or use --credentials", err)
		}
	}
	return d, nil
}

func (d *Door) read(dir string) (err error) {
	if d.TLS, err = serverTLS(dir); err != nil {
		return err
	}
	for _, role := range []Role{User, Worker} {
		if d.tokens[role], err = readToken(dir, role); err != nil {
			return err
		}
	}
	if d.tokens[User] == d.tokens[Worker] {
		return source.Errorf(source.Pos{File: dir}, "users and workers must have different tokens")
	}
	return nil
}

// publish puts the tokens where the owner's other processes look for them.
func (d *Door) publish() error {
	dir, err := loopbackFolder(d.Addr())
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, aliveFile), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	d.dir, d.forget = dir, sync.OnceFunc(func() { lock.Close(); os.RemoveAll(dir) })
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if err := writeTokens(dir, d.tokens); err != nil {
		return err
	}
	return lock.Lock()
}

// aliveFile is locked for as long as the tokens beside it are good. The tokens
// outlive a process that is killed, but its lock does not.
const aliveFile = "alive"

// loopbackFolder names the host, since many can share one home.
func loopbackFolder(address net.Addr) (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	host, err := os.Hostname()
	return filepath.Join(config, "mixwell", host, strings.NewReplacer(":", "_", "[", "", "]", "").Replace(address.String())), err
}

// Close removes the tokens that Listen made, while the port is still its own.
func (d *Door) Close() error {
	d.forget()
	return d.Listener.Close()
}

// Beside listens at another address under the same rules, with TLS applied.
func (d *Door) Beside(ctx context.Context, option, address string) (net.Listener, error) {
	listener, err := d.listen(ctx, option, address)
	if err == nil && d.TLS != nil {
		listener = tls.NewListener(listener, d.TLS)
	}
	return listener, err
}

func (d *Door) listen(ctx context.Context, option, address string) (net.Listener, error) {
	host, port, err := split(option, address)
	if err != nil {
		return nil, err
	}
	if d.TLS == nil {
		ip, ok := loopback(ctx, host, net.DefaultResolver.LookupNetIP)
		if !ok {
			return nil, source.Errorf(source.Pos{File: option}, "%s reaches beyond loopback, which needs TLS and tokens", address).
				Hintf("make them with mixwell credentials DIR, and add --credentials DIR")
		}
		address = netip.AddrPortFrom(ip, port).String() // so that what was checked is what is bound
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

func split(option, address string) (string, uint16, error) {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, source.Errorf(source.Pos{File: option}, "%q is not a host and a port", address).Hintf("write it as 127.0.0.1:7070")
	}
	return host, uint16(port), nil
}

// loopback returns an address of the host, if all its addresses are on loopback.
func loopback(ctx context.Context, host string, resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)) (netip.Addr, bool) {
	if host == "" {
		return netip.Addr{}, false
	}
	ips, err := resolve(ctx, "ip", host)
	if err != nil || len(ips) == 0 || slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !ip.IsLoopback() }) {
		return netip.Addr{}, false
	}
	// IPv4 first: it is there on more machines.
	return ips[max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))].Unmap(), true
}

// UserToken returns the users' token.
func (d *Door) UserToken() string { return d.tokens[User] }

// UserTokenFile returns the path of the file that holds it.
func (d *Door) UserTokenFile() string { return User.file(d.dir) }

// CheckUser returns an error unless the value of an Authorization header holds the
// users' token.
func (d *Door) CheckUser(header string) error { return d.check(header, User) }

func (d *Door) check(header string, role Role) error {
	if subtle.ConstantTimeCompare([]byte(header), []byte(bearer+d.tokens[role])) != 1 {
		return fmt.Errorf("the call does not carry this coordinator's %s token", role)
	}
	return nil
}

// ServerOptions make a gRPC server use TLS, if there is any, and check each call's
// token before it reads the call's messages.
func (d *Door) ServerOptions() []grpc.ServerOption {
	options := []grpc.ServerOption{grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
		role := User
		if strings.HasPrefix(call.FullMethodName, "/mixwell.v1.WorkerService/") {
			role = Worker
		}
		if err := d.check(strings.Join(call.Header.Get(authorization), ","), role); err != nil {
			return ctx, status.Error(codes.Unauthenticated, err.Error())
		}
		return ctx, nil
	})}
	if d.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(d.TLS)))
	}
	return options
}
