package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"html"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/progress"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/dashboard"
	"github.com/mixwell/mixwell/shared/access"
)

const dashboardOption = "--dashboard"

// dashboardFlag is where to serve the dashboard, or empty for nowhere.
type dashboardFlag struct{ at address }

func (d *dashboardFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(&d.at, "dashboard", "serve a live dashboard at this host and port; port 0 picks a free one")
}

// beside serves the dashboard under the rules and the token of a coordinator's API,
// until stop is called.
func (d *dashboardFlag) beside(ctx context.Context, door *access.Door, c *coordinator.Coordinator) (stop func(), err error) {
	if d.at == "" {
		return func() {}, nil
	}
	listener, err := door.Beside(ctx, dashboardOption, string(d.at))
	if err != nil {
		return nil, err
	}
	return serveDashboard(listener, door, c), nil
}

// during serves the dashboard of a run in this process. At a terminal it goes on
// afterwards, since most runs end before a browser has opened; a script is not held up.
func (d *dashboardFlag) during(ctx context.Context, c *coordinator.Coordinator, run func() error) error {
	if d.at == "" {
		return run()
	}
	door, err := access.Listen(ctx, dashboardOption, string(d.at), credentialsDir())
	if err != nil {
		return err
	}
	defer door.Close()
	var listener net.Listener = door
	if door.TLS != nil {
		listener = tls.NewListener(door, door.TLS)
	}
	defer serveDashboard(listener, door, c)()
	err = run()
	if ended := err == nil || errors.Is(err, errNotConverged); ended && ctx.Err() == nil && term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "The dashboard stays up until you press Ctrl-C.")
		<-ctx.Done()
	}
	return err
}

func serveDashboard(listener net.Listener, door *access.Door, c *coordinator.Coordinator) (stop func()) {
	page := &url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/"}
	if door.TLS != nil {
		page.Scheme = "https"
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		page.Host = fmt.Sprint("localhost:", tcp.Port)
	}
	fmt.Fprintf(os.Stderr, "dashboard on %s\n  its token is in %s\n", page, printable(door.UserTokenFile()))
	private, err := os.MkdirTemp("", "mixwell-dashboard-")
	if err == nil {
		err = writeOpener(private, *page, door.UserToken())
	}
	if err != nil { // as on a read-only file system; the token's file still serves
		warn([]string{"cannot write a page that signs in: " + err.Error()})
	}
	server := &http.Server{
		Handler: dashboard.New(dashboard.Config{Coordinator: c, Check: door.CheckUser, Words: render.Words, State: state, Share: progress.Share}),
		// What strangers send is not logged.
		ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			warn([]string{"the dashboard has stopped: " + err.Error()})
		}
	}()
	return func() {
		os.RemoveAll(private)
		server.Close()
	}
}

// writeOpener writes a page that leads to the dashboard, signed in. A link that held
// the token would leave it in logs, and in the process list of whatever opened it.
// A URL's fragment is never sent to a server.
func writeOpener(dir string, page url.URL, token string) error {
	path := filepath.Join(dir, "open.html")
	target := page.String() + "#" + url.Values{"token": {token}}.Encode()
	err := os.WriteFile(path, []byte(`<!doctype html><meta http-equiv="refresh" content="0; url=`+html.EscapeString(target)+`">`), 0o600)
	if err == nil {
		fmt.Fprintln(os.Stderr, "  or, to be signed in, open", &url.URL{Scheme: "file", Path: filepath.ToSlash(path)})
	}
	return err
}
