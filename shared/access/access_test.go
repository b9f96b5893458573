package access

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	return home
}

func newCredentials(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "keys")
	must(t, Make(dir))
	return dir
}

// serve starts a server that answers every call that passes with Unimplemented.
func serve(t *testing.T, dir string) *Door {
	door, err := Listen(t.Context(), "--listen", "127.0.0.1:0", dir)
	must(t, err)
	server := rpc.NewServer(door.ServerOptions()...)
	go func() { _ = server.Serve(door) }()
	t.Cleanup(server.Stop)
	return door
}

const passes = codes.Unimplemented

func expect(t *testing.T, door *Door, dir string, role Role, asUser, asWorker codes.Code) {
	t.Helper()
	conn, err := Dial(t.Context(), door.Addr().String(), dir, role)
	must(t, err)
	defer conn.Close()
	_, userErr := mixwellv1.NewRunServiceClient(conn).ListRuns(t.Context(), &mixwellv1.ListRunsRequest{})
	stream, workerErr := mixwellv1.NewWorkerServiceClient(conn).Work(t.Context())
	if workerErr == nil {
		_, workerErr = stream.Recv()
	}
	if status.Code(userErr) != asUser || status.Code(workerErr) != asWorker {
		t.Errorf("the %s got %v and %v", role, userErr, workerErr)
	}
}

func TestOnLoopbackOnlyTheOwnerPasses(t *testing.T) {
	home := newHome(t)
	door := serve(t, "")
	expect(t, door, "", User, passes, codes.Unauthenticated)
	expect(t, door, "", Worker, codes.Unauthenticated, passes)
	must(t, filepath.Walk(filepath.Join(home, "mixwell"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return nil
	}))
	if door.CheckUser(bearer+door.UserToken()) != nil || door.CheckUser("") == nil || door.CheckUser(bearer) == nil {
		t.Error("CheckUser is wrong")
	}
	bare, err := rpc.Dial(door.Addr().String())
	must(t, err)
	defer bare.Close()
	if _, err := mixwellv1.NewRunServiceClient(bare).ListRuns(t.Context(), &mixwellv1.ListRunsRequest{}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("a call with no token got %v", err)
	}
	tokens := door.UserTokenFile()
	_, err = os.Stat(tokens)
	must(t, err)

	newHome(t) // another account
	expect(t, door, "", User, codes.Unavailable, codes.Unavailable)
	door.Close()
	if _, err := os.Stat(tokens); err == nil {
		t.Error("the tokens outlive the door")
	}
}

func TestWithCredentialsBothSidesAreChecked(t *testing.T) {
	newHome(t)
	ours, theirs := newCredentials(t), newCredentials(t)
	door := serve(t, ours)
	expect(t, door, ours, User, passes, codes.Unauthenticated)
	expect(t, door, ours, Worker, codes.Unauthenticated, passes)
	expect(t, door, "", User, codes.Unavailable, codes.Unavailable)
	expect(t, door, theirs, User, codes.Unavailable, codes.Unavailable)
	must(t, os.Rename(filepath.Join(ours, certificateFile), filepath.Join(theirs, certificateFile)))
	expect(t, door, theirs, User, codes.Unauthenticated, codes.Unauthenticated)
}

func TestBadCredentialsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(dir string) error{
		"every account": func(dir string) error { return os.Chmod(filepath.Join(dir, keyFile), 0o644) },
		"16 or more":    func(dir string) error { return os.WriteFile(User.file(dir), []byte("\n"), 0o600) },
		"worker.token":  func(dir string) error { return os.Remove(Worker.file(dir)) },
		"different tokens": func(dir string) error {
			return errors.Join(os.Remove(User.file(dir)), os.Link(Worker.file(dir), User.file(dir)))
		},
	} {
		dir := newCredentials(t)
		must(t, spoil(dir))
		if _, err := Listen(t.Context(), "--listen", "127.0.0.1:0", dir); wire.InputErrors(err) == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if err := Make(dir); wire.InputErrors(err) == nil {
			t.Errorf("making them again: %v", err)
		}
	}
}

func TestWhatCountsAsLoopback(t *testing.T) {
	resolve := func(_ context.Context, _, host string) (ips []netip.Addr, err error) {
		for text := range strings.FieldsSeq(host) {
			ip, err := netip.ParseAddr(text)
			if err != nil {
				return nil, &net.DNSError{IsNotFound: true}
			}
			ips = append(ips, ip)
		}
		return ips, nil
	}
	for host, want := range map[string]string{
		"127.0.0.1": "127.0.0.1", "::1": "::1", "::1 ::ffff:127.0.0.1": "127.0.0.1",
		"": "", "0.0.0.0": "", "::": "", "192.0.2.1": "", "127.0.0.1 192.0.2.1": "", "unknown": "",
	} {
		if got, ok := loopback(t.Context(), host, resolve); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%q: got %v, %v", host, got, ok)
		}
	}
}

func TestNothingIsSentToThePortOfADeadCoordinator(t *testing.T) {
	newHome(t)
	door, err := Listen(t.Context(), "--listen", "127.0.0.1:0", "")
	must(t, err)
	defer door.Close()
	// The files stay and the lock goes, as after kill -9. The listener plays a stranger.
	door.forget()
	must(t, os.Mkdir(door.dir, 0o700))
	must(t, writeTokens(door.dir, door.tokens))
	must(t, os.WriteFile(filepath.Join(door.dir, aliveFile), nil, 0o600))
	heard := make(chan int64, 1)
	go func() {
		n := int64(-1)
		if conn, err := door.Accept(); err == nil {
			n, _ = io.CopyN(io.Discard, conn, 1)
			conn.Close()
		}
		heard <- n
	}()
	conn, err := Dial(t.Context(), door.Addr().String(), "", User)
	must(t, err)
	defer conn.Close()
	_, err = mixwellv1.NewRunServiceClient(conn).ListRuns(t.Context(), &mixwellv1.ListRunsRequest{})
	if n := <-heard; n != 0 || !strings.Contains(status.Convert(err).Message(), "not a coordinator that this account started") {
		t.Errorf("the stranger heard %d bytes, and the client got %v", n, err)
	}
}
