package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/drydock/drydock/executor/update"
)

// spec is one version of a job.
type spec struct {
	// Jar is the path of a file on this machine.
	Jar         string   `json:"jar"`
	Args        []string `json:"args,omitempty"`
	Parallelism int      `json:"parallelism"`
}

// job is an [update.Workload]. Each of its runs is a Flink job of the same name.
type job struct {
	cluster cluster
	name    string
}

var _ update.Validator[spec] = job{}

// submission asks Flink to plan or to run a jar.
type submission struct {
	JobID         string            `json:"jobId,omitempty"`
	Args          []string          `json:"programArgsList,omitempty"`
	Parallelism   int               `json:"parallelism"`
	SavepointPath string            `json:"savepointPath,omitempty"`
	Configuration map[string]string `json:"flinkConfiguration"`
}

func (j job) submission(s spec) submission {
	return submission{Args: s.Args, Parallelism: s.Parallelism, Configuration: map[string]string{"pipeline.name": j.name}}
}

// Validate has Flink run the jar's main method as far as its plan, which finds a
// bad jar or bad arguments while the old version still runs.
func (j job) Validate(ctx context.Context, change update.Change[spec]) error {
	if change.ScaleOnly {
		return nil
	}
	var answer struct{ Plan struct{ Name string } }
	if err := j.cluster.postToJar(ctx, change.Spec.Jar, "plan", j.submission(change.Spec), &answer); err != nil {
		return blameSpec(err)
	}
	if answer.Plan.Name != j.name {
		// Observe would never find it, and a revert would start a second job beside it.
		return update.Permanent(fmt.Errorf("the job names itself %q, and must leave its name to pipeline.name", answer.Plan.Name))
	}
	return nil
}

// TriggerSnapshot stops the job with its savepoint, so that nothing is replayed.
// Only a snapshot that a user asked for leaves it running. Flink ignores a
// trigger whose ID it has seen.
func (j job) TriggerSnapshot(ctx context.Context, s update.Snapshot) (string, error) {
	action := "/savepoints"
	if stopsWith(s) {
		action = "/stop"
	}
	err := j.cluster.call(ctx, http.MethodPost, "/jobs/"+s.Run+action, map[string]string{"triggerId": s.ID}, nil)
	if _, refused := errors.AsType[*refusal](err); refused {
		return "", err
	}
	// With no answer, the job may be stopping all the same. PollSnapshot finds out.
	return "", ctx.Err()
}

func stopsWith(s update.Snapshot) bool { return s.Reason != update.ReasonUser }

func (j job) PollSnapshot(ctx context.Context, s update.Snapshot) (update.SnapshotResult, error) {
	var answer struct {
		// Operation is null while the savepoint is being taken.
		Operation struct {
			Location string
			Failure  failure `json:"failure-cause"`
		}
	}
	err := j.cluster.get(ctx, "/jobs/"+s.Run+"/savepoints/"+s.ID, &answer)
	if hasStatus(err, http.StatusNotFound) {
		// Flink forgets a trigger after five minutes. Observe still reports its savepoint.
		return update.SnapshotResult{Failure: "Flink does not know its trigger"}, nil
	}
	return update.SnapshotResult{
		Location: answer.Operation.Location,
		Failure:  rootCause(answer.Operation.Failure.Trace),
		Final:    stopsWith(s),
	}, err
}

// Stop cancels the job. It is needed only for one that took no savepoint.
func (j job) Stop(ctx context.Context, run string) error {
	err := j.cluster.call(ctx, http.MethodPatch, "/jobs/"+run, nil, nil)
	if hasStatus(err, http.StatusConflict) {
		return nil // It has ended already.
	}
	return err
}

// Apply has nothing to do for a new version, as the cluster is not ours to change.
func (j job) Apply(ctx context.Context, change update.Change[spec]) (ready bool, err error) {
	if !change.ScaleOnly {
		return true, nil
	}
	return j.rescale(ctx, change.Spec.Parallelism)
}

// rescale asks the adaptive scheduler for a parallelism, and reports whether every
// vertex has it, or its own maximum.
func (j job) rescale(ctx context.Context, parallelism int) (done bool, err error) {
	latest, err := j.latestRun(ctx)
	if err != nil {
		return false, err
	}
	var details struct {
		Vertices []struct {
			ID                          string
			Parallelism, MaxParallelism int
		}
	}
	if err := j.cluster.get(ctx, "/jobs/"+latest.ID, &details); err != nil || len(details.Vertices) == 0 {
		return false, err
	}
	type requirement struct {
		Parallelism struct {
			Lower int `json:"lowerBound"`
			Upper int `json:"upperBound"`
		} `json:"parallelism"`
	}
	requirements := map[string]requirement{}
	done = true
	for _, vertex := range details.Vertices {
		var r requirement
		r.Parallelism.Lower = 1 // With too few slots, the job runs on with what there is.
		r.Parallelism.Upper = min(parallelism, vertex.MaxParallelism)
		requirements[vertex.ID] = r
		done = done && vertex.Parallelism == r.Parallelism.Upper
	}
	return done, j.cluster.call(ctx, http.MethodPut, "/jobs/"+latest.ID+"/resource-requirements", requirements, nil)
}

// Restore submits the job under the run's ID, so Flink refuses to start it twice.
func (j job) Restore(ctx context.Context, run update.Run[spec]) (string, error) {
	request := j.submission(run.Spec)
	request.JobID, request.SavepointPath = run.ID, run.Snapshot
	err := j.cluster.postToJar(ctx, run.Spec.Jar, "run", request, nil)
	if hasException(err, "DuplicateJobSubmission") {
		return "", nil
	}
	return "", blameSpec(err)
}

// blameSpec makes an error permanent if it lies with the jar or its arguments,
// and not with the cluster or the network.
func blameSpec(err error) error {
	if errors.Is(err, fs.ErrNotExist) || hasStatus(err, http.StatusBadRequest) || hasException(err, "ProgramInvocation") {
		return update.Permanent(err)
	}
	return err
}
