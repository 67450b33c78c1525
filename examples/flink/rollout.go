package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

// rollOut drives a rollout until it ends or needs a person. Run again, it carries
// on where it was.
func rollOut(ctx context.Context, store storage.Store, rolloutFile, fleetFile, policyFile string) error {
	rollout, rolloutErr := config.LoadRollout(rolloutFile)
	_, fleetErr := config.LoadFleet(fleetFile)
	_, policyErr := config.LoadPolicy(policyFile)
	if err := errors.Join(rolloutErr, fleetErr, policyErr); err != nil {
		return err
	}
	if _, err := specFrom(rollout.Parameters); err != nil {
		return fmt.Errorf("%s: %w", rolloutFile, err)
	}
	if err := cluster(*address).get(ctx, "/overview", nil); err != nil {
		return fmt.Errorf("cannot reach Flink at %s: %w", *address, err)
	}

	executor := update.Executor(func(_ context.Context, op orchestration.Operation) (update.Config[spec], spec, error) {
		wanted, err := specFrom(op.Parameters)
		return configFor(store, op.Runtime.ID), wanted, err
	})
	m, err := orchestration.New(orchestration.Config{
		Store:      store,
		Resolver:   config.FollowFleet(fleetFile),
		PolicyFunc: config.FollowPolicy(policyFile),
		Executor:   executor,
		Lease:      *lease,
	})
	if err != nil {
		return err
	}
	o, err := m.RunUnattended(ctx, rollout)
	if err != nil && !errors.Is(err, orchestration.ErrBlocked) {
		return err
	}
	if err == nil && o.State != orchestration.Succeeded {
		err = fmt.Errorf("%s %s", o.ID, o.State)
	}
	return errors.Join(printOperations(ctx, m, o.ID), err)
}

// specFrom reads a job's spec from a rollout's parameters.
func specFrom(parameters map[string]string) (spec, error) {
	parallelism, err := strconv.Atoi(parameters["parallelism"])
	switch {
	case parameters["jar"] == "":
		return spec{}, errors.New("parameters.jar is required")
	case err != nil || parallelism < 1:
		return spec{}, fmt.Errorf("parameters.parallelism is %q, and must be a number from 1 up", parameters["parallelism"])
	}
	return spec{Jar: parameters["jar"], Args: strings.Fields(parameters["args"]), Parallelism: parallelism}, nil
}

func printOperations(ctx context.Context, m *orchestration.Manager, id string) error {
	page, err := m.Operations(ctx, id, orchestration.Query{})
	for _, op := range page.Items {
		fmt.Printf("%s %s %q\n", op.Runtime.ID, op.State, op.Message)
	}
	return err
}
