package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/shared/access"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
)

// takes requires exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", cmd.Name(), names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("%s does not expect the argument %q", cmd.Name(), args[len(names)])
		}
		return nil
	}
}

func badOption(option, format string, args ...any) *source.Error {
	return source.Errorf(source.Pos{File: option}, format, args...)
}

// addJobFlags adds the flags that, with a model's file, make a job.
func addJobFlags(cmd *cobra.Command, spec *inputs.Spec) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&spec.Data, "data", nil, "read data from `FILE` (repeatable)")
	f.StringArrayVar(&spec.Sets, "set", nil, "give one number as data: `NAME=VALUE` (repeatable)")
	f.StringArrayVar(&spec.Inits, "inits", nil, "read initial values, for one chain or several, from `FILE` (repeatable)")
	f.StringArrayVar(&spec.Monitors, "monitor", nil, "keep these variables: `a,b[2,3]` (default: the parameters and named scalars)")
	f.StringVar(&spec.Sampler, "sampler", "auto", "the `KERNEL`: "+strings.Join(model.Samplers, ", "))
	f.StringArrayVar(&spec.Steps, "step", nil, "a proposal's step size: `NAME=D` (repeatable)")
	f.BoolVar(&spec.NoAdapt, "no-adapt", false, "do not tune the step sizes during burn-in")
}

// count is a flag for a whole number. Unlike pflag's, it reads 1e5, does not
// take 010 for octal, and knows whether it was given.
type count struct {
	value, least, most int64
	given              bool
}

func (c *count) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || v != math.Trunc(v) || v < float64(c.least) || v > float64(c.most) {
		return fmt.Errorf("it must be a whole number from %d to %d", c.least, c.most)
	}
	c.value, c.given = int64(v), true
	return nil
}

func (c *count) String() string { return strconv.FormatInt(c.value, 10) }
func (*count) Type() string     { return "N" }

// address is a flag for a coordinator's host and port.
type address string

func (a *address) Set(text string) error {
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return errors.New("it must be a host and a port, such as 127.0.0.1:7070")
	}
	*a = address(text)
	return nil
}

func (a *address) String() string { return string(*a) }
func (*address) Type() string     { return "ADDR" }

// require adds a as the flag --coordinator, which must be given.
func (a *address) require(cmd *cobra.Command) {
	cmd.Flags().Var(a, "coordinator", "the coordinator's host and port")
	_ = cmd.MarkFlagRequired("coordinator") // fails only for a flag that is not there
}

const credentialsVariable = "MIXWELL_CREDENTIALS"

// addCredentialsFlag adds a flag that sets the variable, so that there is one
// place to look, for this process and for those that it starts.
func addCredentialsFlag(root *cobra.Command) {
	root.PersistentFlags().Func("credentials", "use TLS and the tokens in `DIR` with a coordinator (default: $"+credentialsVariable+")",
		func(dir string) error { return os.Setenv(credentialsVariable, dir) })
}

// credentialsDir is empty if there are none.
func credentialsDir() string { return os.Getenv(credentialsVariable) }

func (a *address) connect(role access.Role, use func(grpc.ClientConnInterface) error) error {
	conn, err := access.Dial(context.Background(), string(*a), credentialsDir(), role)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

func (a *address) call(use func(*client.Client) error) error {
	return a.connect(access.User, func(conn grpc.ClientConnInterface) error { return use(client.New(conn)) })
}

// logLevel is the flag --log-level.
type logLevel hclog.Level

func (l *logLevel) add(cmd *cobra.Command, initial hclog.Level) {
	*l = logLevel(initial)
	cmd.Flags().Var(l, "log-level", "what to log on standard error: debug, info, warn, error or off")
}

func (l *logLevel) Set(text string) error {
	if *l = logLevel(hclog.LevelFromString(text)); hclog.Level(*l) == hclog.NoLevel {
		return errors.New("it must be debug, info, warn, error or off")
	}
	return nil
}

func (l *logLevel) String() string { return hclog.Level(*l).String() }
func (*logLevel) Type() string     { return "LEVEL" }

func (l *logLevel) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: hclog.Level(*l), Output: os.Stderr})
}

func instructionSet() (*lanes.Set, error) {
	const variable = "MIXWELL_SIMD"
	name := os.Getenv(variable)
	if name == "" {
		return lanes.Best(), nil
	}
	set, err := lanes.Named(name)
	if err != nil {
		return nil, badOption(variable, "%v", err)
	}
	return set, nil
}
