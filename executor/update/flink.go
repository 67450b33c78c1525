package update

// FlinkTasks counts the tasks of an Apache Flink job. It decodes from the field
// "tasks" of a job in the answer to GET /jobs/overview.
type FlinkTasks struct {
	Total    int `json:"total"`
	Running  int `json:"running"`
	Finished int `json:"finished"`
}

// FlinkJobState maps the state of an Apache Flink job, which is [Running] only
// when every task that has not finished is running. A job that is starting,
// restarting or shutting down is [Deploying].
func FlinkJobState(state string, tasks FlinkTasks) RunState {
	mapped := FlinkState(state)
	allRunning := state == "RUNNING" && tasks.Running > 0 && tasks.Running+tasks.Finished == tasks.Total
	if mapped == Running && !allRunning {
		return Deploying
	}
	return mapped
}

// FlinkState maps the state of an Apache Flink job. A job that is failing,
// being canceled or suspended may yet process records, so it counts as running.
// So does one that crashes at every start, which [FlinkJobState] tells apart.
func FlinkState(state string) RunState {
	switch state {
	case "FINISHED":
		return Succeeded
	case "CANCELED":
		return Canceled
	case "FAILED":
		return Failed
	case "INITIALIZING", "CREATED", "RUNNING", "FAILING", "CANCELLING", "RESTARTING", "RECONCILING", "SUSPENDED":
		return Running
	}
	return Unknown
}
