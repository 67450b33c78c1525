package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// webhook posts each batch of notices to its URL as a JSON list, or logs them
// if it has none. The manager sends a batch again until it is taken.
type webhook string

var webhookClient = &http.Client{
	Timeout: 10 * time.Second,
	// A redirect would turn the POST into a GET, whose 200 is no delivery.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (w webhook) Notify(ctx context.Context, notices []orchestration.Notice) error {
	if w == "" {
		for _, n := range notices {
			slog.Info("Notice", "tenant", n.Runtime.ID, "type", n.Type, "notBefore", n.NotBefore)
		}
		return nil
	}
	body, err := json.Marshal(notices)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w), bytes.NewReader(body))
	if err != nil {
		return errors.New("-webhook is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The error shows in the API, and a webhook's URL is often its secret.
	}
	if err != nil {
		return fmt.Errorf("posting to the webhook: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}
