package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// cluster is a Flink session cluster, known by the URL of its REST API.
type cluster string

var client = &http.Client{Timeout: 2 * time.Minute}

// call sends a request as JSON, unless it is nil, and decodes the answer.
func (c cluster) call(ctx context.Context, method, route string, request, answer any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	return c.send(ctx, method, route, "application/json", &body, answer)
}

func (c cluster) get(ctx context.Context, route string, answer any) error {
	return c.call(ctx, http.MethodGet, route, nil, answer)
}

func (c cluster) send(ctx context.Context, method, route, contentType string, body io.Reader, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(string(c), "/")+route, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		refused := &refusal{status: response.StatusCode}
		_ = json.NewDecoder(response.Body).Decode(refused) // The status alone will do.
		return refused
	}
	if answer == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("reading the answer to %s %s: %w", method, route, err)
	}
	return nil
}

// postToJar uploads a jar, posts the request to one of its actions, "plan" or
// "run", and removes the jar again. A job that it started has its own copy.
func (c cluster) postToJar(ctx context.Context, file, action string, request, answer any) error {
	id, err := c.upload(ctx, file)
	if err != nil {
		return err
	}
	err = c.call(ctx, http.MethodPost, "/jars/"+id+"/"+action, request, answer)
	_ = c.call(ctx, http.MethodDelete, "/jars/"+id, nil, nil) // A jar left behind does no harm.
	return err
}

func (c cluster) upload(ctx context.Context, file string) (id string, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// The name becomes part of the ID, and so of a URL.
	part, err := form.CreateFormFile("jarfile", "drydock.jar")
	if err != nil {
		return "", err
	}
	if _, err := part.Write(content); err != nil {
		return "", err
	}
	if err := form.Close(); err != nil {
		return "", err
	}
	var uploaded struct{ Filename string }
	if err := c.send(ctx, http.MethodPost, "/jars/upload", form.FormDataContentType(), &body, &uploaded); err != nil {
		return "", err
	}
	return path.Base(filepath.ToSlash(uploaded.Filename)), nil
}

// refusal is an answer that is not a success. Its errors are Java stack traces.
type refusal struct {
	status int
	Errors []string
}

func (r *refusal) Error() string {
	if len(r.Errors) == 0 {
		return fmt.Sprintf("Flink answered %d %s", r.status, http.StatusText(r.status))
	}
	return fmt.Sprintf("Flink answered %d: %s", r.status, rootCause(r.Errors[len(r.Errors)-1]))
}

func hasStatus(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == status
}

// hasException reports whether Flink's answer names a Java class that contains the text.
func hasException(err error, text string) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(strings.Join(refused.Errors, "\n"), text)
}

// rootCause returns the line of a stack trace that names its innermost exception.
func rootCause(trace string) string {
	causes := strings.Split(strings.TrimPrefix(trace, "<Exception on server side:\n"), "\nCaused by: ")
	line, _, _ := strings.Cut(causes[len(causes)-1], "\n")
	return line
}
