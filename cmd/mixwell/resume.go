package main

import (
	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const runArgument = "a run's folder, or its id and --coordinator"

func resumeCommand() *cobra.Command {
	var r runFlags
	cmd := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Finish a run that was cut short, or extend one that has finished",
		Example: "  mixwell resume my-run --until-ess 10000",
		Args:    takes(runArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &mixwellv1.ResumeRunRequest{
				Id: inputs.Text(args[0]), Draws: r.draws.value, UntilEss: float64(r.ess.value), UntilMcse: r.mcse, MaxTime: r.limit(cmd),
			}
			if r.coordinator == "" && !r.detach {
				if r.out != "" {
					return badOption("--out", "it needs --coordinator: a folder is resumed where it is").Hintf("copy the folder first to keep it as it was")
				}
				f, err := store.Open(args[0])
				if err != nil {
					return err
				}
				r.out, request.Id = args[0], f.Info().GetId()
			}
			return r.conduct(cmd.Context(), func(c *client.Client, here *coordinator.Coordinator) (*mixwellv1.RunInfo, error) {
				if here != nil {
					if _, err := here.Register(request.Id, r.out); err != nil {
						return nil, err
					}
				}
				return c.Resume(cmd.Context(), request)
			})
		},
	}
	r.add(cmd, "with --coordinator, leave a copy of the run in `DIR`, which must be new or empty")
	return cmd
}
