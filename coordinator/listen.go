package coordinator

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/mixwell/mixwell/shared/source"
)

// Listen listens on a loopback address, and refuses any other: the API has
// neither encryption nor authentication.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	local, err := loopback(address, func(host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	})
	if err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", local.String())
}

// loopback resolves the address, so that what is checked is what is bound.
func loopback(address string, resolve func(host string) ([]netip.Addr, error)) (netip.AddrPort, error) {
	where := source.Pos{File: "--listen"}
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return netip.AddrPort{}, source.Errorf(where, "%q is not a host and a port", address).Hintf("write it as 127.0.0.1:7070")
	}
	var ips []netip.Addr
	if host != "" {
		if ips, err = resolve(host); err != nil {
			return netip.AddrPort{}, source.Errorf(where, "%v", err)
		}
	}
	if len(ips) == 0 || slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !ip.IsLoopback() }) {
		return netip.AddrPort{}, source.Errorf(where, "%s reaches beyond loopback, and the coordinator has no TLS", address).
			Hintf("listen on 127.0.0.1:%d, and reach it from other machines through an SSH tunnel", port)
	}
	// IPv4 first: it is there on more machines.
	first := max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))
	return netip.AddrPortFrom(ips[first].Unmap(), uint16(port)), nil
}
