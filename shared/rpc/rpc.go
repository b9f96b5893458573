// Package rpc holds what every gRPC peer of mixwell must agree on: the version,
// the limits, and how bad input travels as a status.
package rpc

import (
	"context"
	"net"
	"runtime"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

const (
	// Version names everything about a build that can change a draw.
	Version = "0.1.0 " + runtime.GOARCH
	// MaxMessage is the largest message, in bytes.
	MaxMessage = 1 << 30
	// MaxCores is the most leases that one worker can hold.
	MaxCores = 4096

	// window lets a worker sample on while its last blocks are being stored.
	window = 16 << 20
	buffer = 256 << 10
	// serverBuffer is smaller, since a coordinator has one for every worker.
	serverBuffer = 64 << 10
	ping         = 30 * time.Second
)

// Build names the commit that this program was built from, if Go recorded it.
// Between releases, two builds of one Version can draw differently.
func Build() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}

// NewServer returns a server with mixwell's limits.
func NewServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(MaxMessage), grpc.MaxSendMsgSize(MaxMessage),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.ReadBufferSize(serverBuffer), grpc.WriteBufferSize(serverBuffer),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: ping / 2}),
	)...)
}

// Dial returns a connection to the coordinator at address. It connects when it
// is first used, and again whenever it is lost.
func Dial(address string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return DialWith(address, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}, options...)
}

// DialWith is Dial over the connections that dial makes.
func DialWith(name string, dial func(context.Context) (net.Conn, error), options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+name, append([]grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(newCodec()), grpc.MaxCallRecvMsgSize(MaxMessage), grpc.MaxCallSendMsgSize(MaxMessage)),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithReadBufferSize(buffer), grpc.WithWriteBufferSize(buffer),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: ping, Timeout: ping}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 3 * time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
	}, options...)...)
}

// BadInputStatus returns the INVALID_ARGUMENT status for err, or nil if err is
// not about bad input.
func BadInputStatus(err error) error {
	faults := wire.InputErrors(err)
	if faults == nil {
		return nil
	}
	s := status.New(codes.InvalidArgument, wire.Errors(faults)[:min(1, len(faults.GetErrors()))].Error())
	if detailed, err := s.WithDetails(faults); err == nil {
		s = detailed
	}
	return s.Err()
}

// BadInput is the reverse of BadInputStatus: it returns the source.Errors that
// err carries, or nil.
func BadInput(err error) error {
	for _, detail := range status.Convert(err).Details() {
		if faults, ok := detail.(*mixwellv1.InputErrors); ok && len(faults.GetErrors()) > 0 {
			return wire.Errors(faults)
		}
	}
	return nil
}
