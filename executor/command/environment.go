package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

const (
	orchestrationVariable = "DRYDOCK_ORCHESTRATION"
	kindVariable          = "DRYDOCK_KIND"
	operationVariable     = "DRYDOCK_OPERATION"
	runtimeVariable       = "DRYDOCK_RUNTIME"
	waveVariable          = "DRYDOCK_WAVE"
	windowEndVariable     = "DRYDOCK_WINDOW_END"
	interruptedVariable   = "DRYDOCK_INTERRUPTED"
	runVariable           = "DRYDOCK_RUN"
	outputVariable        = "DRYDOCK_OUTPUT"
	revertsVariable       = "DRYDOCK_REVERTS"
	revertedStateVariable = "DRYDOCK_REVERTS_STATE"

	labelPrefix             = "DRYDOCK_LABEL_"
	parameterPrefix         = "DRYDOCK_PARAM_"
	outputPrefix            = "DRYDOCK_OUTPUT_"
	revertedParameterPrefix = "DRYDOCK_REVERTS_PARAM_"
	revertedOutputPrefix    = "DRYDOCK_REVERTS_OUTPUT_"
)

var prefixes = []string{labelPrefix, parameterPrefix, outputPrefix, revertedParameterPrefix, revertedOutputPrefix}

// inheritable leaves out secrets, and what would pass for a fact about the
// operation: a label that the runtime lacks must not come from the caller's shell.
func inheritable(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		switch name = strings.ToUpper(name); name { // Windows ignores their case.
		case "DRYDOCK_TOKEN", "DRYDOCK_STORE", orchestrationVariable, kindVariable, operationVariable,
			runtimeVariable, waveVariable, windowEndVariable, interruptedVariable, runVariable,
			outputVariable, revertsVariable, revertedStateVariable:
			return true
		}
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func operationEnvironment(op orchestration.Operation) ([]string, error) {
	var windowEnd, interrupted string
	if !op.Window.End.IsZero() {
		windowEnd = op.Window.End.UTC().Format(time.RFC3339)
	}
	if op.Interrupted {
		interrupted = "true"
	}
	var env environment
	env.set(orchestrationVariable, op.Orchestration)
	env.set(kindVariable, op.Kind)
	env.set(operationVariable, op.ID)
	env.set(runtimeVariable, op.Runtime.ID)
	env.set(waveVariable, op.Wave)
	env.set(windowEndVariable, windowEnd)
	env.set(interruptedVariable, interrupted)
	env.setEach(labelPrefix, "label", op.Runtime.Labels)
	env.setEach(parameterPrefix, "parameter", op.Parameters)
	env.setEach(outputPrefix, "output", op.Outputs)
	if reverted := op.Reverts; reverted != nil {
		env.set(revertsVariable, reverted.Orchestration)
		env.set(revertedStateVariable, string(reverted.State))
		env.setEach(revertedParameterPrefix, "reverted parameter", reverted.Parameters)
		env.setEach(revertedOutputPrefix, "reverted output", reverted.Outputs)
	}
	return env.variables, env.err
}

// environment collects variables, and the reasons why some cannot be passed on.
type environment struct {
	variables []string
	err       error
}

func (e *environment) set(name, value string) {
	if hasNUL(value) {
		e.err = errors.Join(e.err, fmt.Errorf("%s would hold a NUL character, which no environment variable can", name))
	}
	e.variables = append(e.variables, name+"="+value)
}

// setEach refuses to choose between two values for one name, since the program
// could not tell that it got the wrong one.
func (e *environment) setEach(prefix, noun string, values map[string]string) {
	keys := make(map[string]string, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name := variableName(prefix, key)
		if first, taken := keys[name]; !taken {
			keys[name] = key
			e.set(name, values[key])
		} else if values[first] != values[key] {
			e.err = errors.Join(e.err, collision(noun, first, key, name))
		}
	}
}

func collision(noun, first, second, variable string) error {
	return fmt.Errorf("the %ss %s and %s would both be %s; rename one", noun, document.Quote(first), document.Quote(second), variable)
}

func variableName(prefix, key string) string { return prefix + strings.Map(nameCharacter, key) }

func nameCharacter(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return r
	}
	return '_'
}
