package httpapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
)

type object = map[string]any

var openAPI = sync.OnceValue(func() (root object) {
	data, err := os.ReadFile("openapi.yaml")
	if err = errors.Join(err, yaml.Unmarshal(data, &root)); err != nil {
		panic(err)
	}
	return root
})

// at walks down from a node of the file, following references. It is nil where there is nothing.
func at(node any, keys ...string) object {
	o, _ := node.(object)
	if ref, ok := o["$ref"].(string); ok {
		o = at(openAPI(), strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return o
	}
	return at(o[keys[0]], keys[1:]...)
}

func list(node any) []any {
	items, _ := node.([]any)
	return items
}

func described(route string) object {
	method, path, _ := strings.Cut(route, " ")
	return at(openAPI(), "paths", path, strings.ToLower(method))
}

// conforms is stricter than JSON Schema in one way: a field that is not described is a fault.
func conforms(schema object, value any, place string) error {
	if choices := list(schema["oneOf"]); choices != nil {
		if slices.ContainsFunc(choices, func(s any) bool { return conforms(at(s), value, place) == nil }) {
			return nil
		}
	}
	var errs []error
	kind := ""
	switch v := value.(type) {
	case nil:
		if schema["nullable"] == true {
			return nil
		}
	case bool:
		kind = "boolean"
	case float64:
		kind = "integer"
	case string:
		kind = "string"
		if _, err := time.Parse(time.RFC3339, v); err != nil && schema["format"] == "date-time" {
			errs = append(errs, fmt.Errorf("%s: %w", place, err))
		}
		if known := list(schema["enum"]); known != nil && !slices.Contains(known, value) {
			errs = append(errs, fmt.Errorf("%s: %q is not among %v", place, v, known))
		}
	case []any:
		kind = "array"
		for _, item := range v {
			errs = append(errs, conforms(at(schema, "items"), item, place+"[]"))
		}
	case object:
		kind = "object"
		for _, key := range list(schema["required"]) {
			if _, ok := v[key.(string)]; !ok {
				errs = append(errs, fmt.Errorf("%s lacks %s", place, key))
			}
		}
		for key, field := range v {
			s := at(schema, "properties", key)
			if s == nil {
				s = at(schema, "additionalProperties")
			}
			errs = append(errs, conforms(s, field, place+"."+key))
		}
	}
	if schema["type"] != kind {
		return fmt.Errorf("%s is %v, but is described as %v", place, value, schema)
	}
	return errors.Join(errs...)
}

// checkExchange holds every exchange of every test against the file.
func checkExchange(t testing.TB, route, sent string, got answer) {
	t.Helper()
	mediaType, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	response := at(described(route), "responses", strconv.Itoa(got.status))
	require.NotNil(t, response, "%s answered %d, which is not described: %s", route, got.status, got.body)
	if got.body == "" {
		return
	}
	schema := at(response, "content", mediaType, "schema")
	require.NotNil(t, schema, "%s answered with %q", route, mediaType)
	var value any
	if mediaType == "application/json" {
		require.NoError(t, json.Unmarshal([]byte(got.body), &value))
		assert.NoError(t, conforms(schema, value, "answer"), route)
	}
	if schema := at(described(route), "requestBody", "content", "application/json", "schema"); schema != nil && sent != "" && got.status < 300 {
		require.NoError(t, json.Unmarshal([]byte(sent), &value))
		assert.NoError(t, conforms(schema, value, "request"), route)
	}
}

func TestTheOpenAPIFileHasExactlyTheHandlersRoutes(t *testing.T) {
	var inFile []string
	for path, item := range at(openAPI(), "paths") {
		for method := range at(item) {
			if method != "parameters" {
				inFile = append(inFile, strings.ToUpper(method)+" "+path)
			}
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(httpapi.Routes())), inFile)

	for route, query := range httpapi.Routes() {
		var names []string
		for _, parameter := range list(described(route)["parameters"]) {
			names = append(names, at(parameter)["name"].(string))
		}
		assert.ElementsMatch(t, query, names, route)
		for code, response := range at(described(route), "responses") {
			assert.NotEmpty(t, at(response)["description"], "%s %s", route, code)
		}
	}
}

func TestTheOpenAPIFileHasEveryFieldOfASpec(t *testing.T) {
	for name, fields := range map[string]reflect.Type{
		"Spec": reflect.TypeFor[orchestration.Spec](), "Wave": reflect.TypeFor[orchestration.Wave](),
		"Targets": reflect.TypeFor[orchestration.Targets](), "Selector": reflect.TypeFor[orchestration.Selector](),
	} {
		var inGo, inFile []string
		for field := range fields.Fields() {
			inGo = append(inGo, strings.ToLower(field.Name))
		}
		for key := range at(openAPI(), "components", "schemas", name, "properties") {
			inFile = append(inFile, strings.ToLower(key))
		}
		assert.ElementsMatch(t, inGo, inFile, name)
	}
}

func TestTheOpenAPIFileIsServed(t *testing.T) {
	file, err := os.ReadFile("openapi.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(file), newBroker(t, nil).get("/openapi.yaml").is(http.StatusOK).body)
}

func TestAnAnswerThatDriftsFromTheFileIsCaught(t *testing.T) {
	wait := at(openAPI(), "components", "schemas", "Wait")
	assert.NoError(t, conforms(wait, object{"code": "", "message": "", "until": nil}, ""))
	for _, drifted := range []object{
		{"code": ""}, {"code": 1.0, "message": ""}, {"code": nil, "message": ""},
		{"code": "", "message": "", "new": ""}, {"code": "", "message": "", "until": "soon"},
	} {
		assert.Error(t, conforms(wait, drifted, ""), drifted)
	}
}
