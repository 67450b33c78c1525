package httpapi_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/storage/memory"
)

func Example() {
	manager, err := orchestration.New(orchestration.Config{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	operatorSecret, dashboardSecret := "first-secret", "second-secret"

	authorizer, err := httpapi.BearerTokens(
		httpapi.Token{Secret: operatorSecret, Caller: "operator"},
		httpapi.Token{Secret: dashboardSecret, Caller: "dashboard", ReadOnly: true},
	)
	if err != nil {
		log.Fatal(err)
	}
	api, err := httpapi.New(httpapi.Config{Manager: manager, Authorizer: authorizer})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/maintenance/", http.StripPrefix("/maintenance", api))

	for _, secret := range []string{dashboardSecret, operatorSecret} {
		spec := `{"id": "v2", "targets": {"include": [{"all": true}]}}`
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/maintenance/orchestrations", strings.NewReader(spec))
		r.Header.Set("Authorization", "Bearer "+secret)
		mux.ServeHTTP(w, r)
		fmt.Print(w.Code, " ", w.Body)
	}

	// Output:
	// 403 {"error":"forbidden: this token may only read"}
	// 202 {"orchestrationID":"v2"}
}

// Behind a proxy that signs people in, only the release manager may approve a wave.
func ExampleAuthorizerFunc() {
	authorizer := httpapi.AuthorizerFunc(func(r *http.Request, _ httpapi.Access) (string, error) {
		user := r.Header.Get("X-Forwarded-User")
		switch {
		case user == "":
			return "", httpapi.ErrUnauthenticated
		case r.Pattern == "POST /orchestrations/{id}/approve" && user != "release-manager":
			return "", fmt.Errorf("%w: %s may not approve", httpapi.ErrForbidden, user)
		}
		return user, nil
	})

	manager, err := orchestration.New(orchestration.Config{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	api, err := httpapi.New(httpapi.Config{Manager: manager, Authorizer: authorizer})
	if err != nil {
		log.Fatal(err)
	}
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/orchestrations/v2/approve", nil)
	r.Header.Set("X-Forwarded-User", "on-call")
	api.ServeHTTP(w, r)
	fmt.Print(w.Code, " ", w.Body)

	// Output: 403 {"error":"forbidden: on-call may not approve"}
}
