// Package local runs a coordinator and a worker in this process. They talk gRPC
// in memory, so a laptop runs the same code as a cluster.
package local

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

// With calls use with a new coordinator and a connection to it. It keeps runs where
// folder says, and has one worker. If the worker fails, the runs are stopped.
func With(folder func(id string) string, config worker.Config, log hclog.Logger, use func(*coordinator.Coordinator, grpc.ClientConnInterface) error) error {
	listener := bufconn.Listen(512 << 10)
	conn, err := rpc.DialWith("local", listener.DialContext)
	if err != nil {
		return err
	}
	c := coordinator.New(folder, log.Named("coordinator"))
	serving, stopServing := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- c.Serve(serving, listener) }()

	// Nothing waits for the worker, which may be deep in a slow iteration.
	working, stopWorking := context.WithCancel(context.Background())
	failed := make(chan error, 1)
	config.Compiled, config.Log = c.Compiled, log.Named("worker")
	go func() {
		failed <- worker.Run(working, conn, config)
		conn.Close() // or a client would wait for the coordinator to come back
	}()

	err = use(c, conn)
	select {
	case workerErr := <-failed:
		err = workerErr
	default:
	}
	stopWorking()
	conn.Close()
	stopServing()
	return errors.Join(err, <-served)
}
