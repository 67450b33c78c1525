openapi: 3.0.3
info:
  title: drydock
  version: "1"
  description: |
    Rolls an operation out over a fleet of runtimes, each inside its own
    maintenance window. The routes tagged `kyma` are those of the Kyma
    Environment Broker's orchestration API.

    Paths are relative to wherever the handler is mounted. Percent-encode an ID
    in a path: it may hold `/`, spaces and `%`. Answers may gain fields. Unknown
    keys in a body, and unknown query parameters of a write, are refused.
servers:
  - url: .
security:
  - bearer: []
tags:
  - {name: kyma, description: The routes that the Kyma broker's clients use.}
  - {name: controls, description: Each is safe to repeat and is recorded as an event.}
  - {name: fleet, description: "These reach across orchestrations. The writes are answered with 403 unless the server has turned them on."}
  - {name: readings, description: None of these changes anything.}

paths:
  /upgrade/kyma:
    post:
      operationId: upgradeKyma
      tags: [kyma]
      summary: Submit an orchestration of the kind upgradeKyma
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Upgrade"}}
      responses:
        "202": {$ref: "#/components/responses/ID"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /upgrade/cluster:
    post:
      operationId: upgradeCluster
      tags: [kyma]
      summary: Submit an orchestration of the kind upgradeCluster
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Upgrade"}}
      responses:
        "202": {$ref: "#/components/responses/ID"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations:
    get:
      operationId: listOrchestrations
      tags: [kyma]
      summary: List orchestrations in the order of their IDs
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/state"
      responses:
        "200": {$ref: "#/components/responses/StatusPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
    post:
      operationId: submit
      tags: [controls]
      summary: Submit a spec. The same ID with another spec is a conflict
      description: A spec with reverts also takes the right to cancel that orchestration.
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Spec"}}
      responses:
        "202": {$ref: "#/components/responses/ID"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getOrchestration
      tags: [kyma]
      summary: Get an orchestration
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}
    put:
      operationId: update
      tags: [controls]
      summary: Change the pace, the deadline or standing. Send the whole spec; any other change is a conflict
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Spec"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}
    delete:
      operationId: delete
      tags: [controls]
      summary: Delete a finished orchestration whose notices are delivered
      responses:
        "204": {description: It is gone.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/operations:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: listOperations
      tags: [kyma]
      summary: List each runtime's latest operation, in the order of the runtimes' IDs
      description: >-
        In the mode for Kyma's client, a filter that has the state failed gives
        all that it matches on page 1, and nothing on later pages.
      parameters:
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/state"
      responses:
        "200": {$ref: "#/components/responses/OperationPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/operations/{operationID}:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/operationID"
    get:
      operationId: getOperation
      tags: [kyma]
      summary: Get an operation, also one that a retry has replaced
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/id"
    put:
      operationId: cancel
      tags: [kyma]
      summary: Cancel. Operations in progress run to their end
      parameters:
        - $ref: "#/components/parameters/reason"
      responses:
        "200": {$ref: "#/components/responses/ID"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/retry:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: retry
      tags: [kyma]
      summary: Retry failed operations. The form's fields may also be in the query
      parameters:
        - $ref: "#/components/parameters/operationIDs"
        - $ref: "#/components/parameters/runtimes"
        - $ref: "#/components/parameters/immediate"
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Retry"}}
      responses:
        "202": {$ref: "#/components/responses/Retried"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "422": {$ref: "#/components/responses/PartlyRetried"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/pause:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: pause
      tags: [controls]
      summary: Start nothing more until resumed
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Pause"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/resume:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: resume
      tags: [controls]
      summary: End a pause, perhaps accepting its cause
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Resume"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/approve:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: approve
      tags: [controls]
      summary: Let a wave open, now or when its turn comes
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Approve"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/insert:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: insert
      tags: [controls]
      summary: Add runtimes to an unfinished orchestration
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Targets"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/reschedule:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: reschedule
      tags: [controls]
      summary: Move pending operations
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Reschedule"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "422": {$ref: "#/components/responses/PartlyDone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/skip:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: skip
      tags: [controls]
      summary: End pending operations as skipped
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "422": {$ref: "#/components/responses/PartlyDone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/abandon:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: abandon
      tags: [controls]
      summary: Fail operations that are stuck in progress, and free their locks
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "422": {$ref: "#/components/responses/PartlyDone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/drop-notices:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: dropNotices
      tags: [controls]
      summary: Give up undelivered notices, but for a pending operation's own
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "422": {$ref: "#/components/responses/PartlyDone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /orchestrations/{id}/explain:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: explain
      tags: [readings]
      summary: Say what a runtime's operation is waiting for
      parameters:
        - $ref: "#/components/parameters/runtime"
      responses:
        "200": {$ref: "#/components/responses/Wait"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/forecast:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: forecast
      tags: [readings]
      summary: Forecast the rest. The spec needs an estimate
      parameters:
        - $ref: "#/components/parameters/fail"
        - $ref: "#/components/parameters/approvalDelay"
      responses:
        "200": {$ref: "#/components/responses/Forecast"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/events:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: listEvents
      tags: [readings]
      summary: List events in order, from a cursor
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /orchestrations/{id}/timeline:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: timeline
      tags: [readings]
      summary: Draw the orchestration as one HTML page that loads nothing else
      parameters:
        - $ref: "#/components/parameters/fail"
        - $ref: "#/components/parameters/approvalDelay"
      responses:
        "200": {$ref: "#/components/responses/Timeline"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}

  /pause:
    get:
      operationId: getPauseOfEverything
      tags: [fleet]
      summary: Say whether everything is paused, by whom and why
      responses:
        "200": {$ref: "#/components/responses/StorePause"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
    post:
      operationId: pauseAll
      tags: [fleet]
      summary: Start no operation in any orchestration. Pausing again replaces the exceptions
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/PauseAll"}}
      responses:
        "200": {$ref: "#/components/responses/StorePause"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /resume:
    post:
      operationId: resumeAll
      tags: [fleet]
      summary: End the pause of everything. Orchestrations keep their own pauses
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Pause"}}
      responses:
        "200": {$ref: "#/components/responses/StorePause"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /down:
    get:
      operationId: listDown
      tags: [fleet]
      summary: List the runtimes that operations have left busy or failed
      responses:
        "200": {$ref: "#/components/responses/Down"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /repaired:
    post:
      operationId: markRepaired
      tags: [fleet]
      summary: Say that runtimes on which an operation failed are up again
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}
      responses:
        "200": {$ref: "#/components/responses/Runtimes"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /refresh:
    post:
      operationId: refresh
      tags: [fleet]
      summary: Start nothing on these runtimes until their targets are resolved again
      parameters:
        - $ref: "#/components/parameters/reason"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}
      responses:
        "200": {$ref: "#/components/responses/Runtimes"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/WrongMediaType"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Busy"}

  /operations:
    get:
      operationId: history
      tags: [readings]
      summary: List one runtime's operations across orchestrations and retries, oldest first, or all that are in progress
      parameters:
        - {name: runtime, in: query, schema: {type: string}, description: "The runtime's ID. It is required unless the only state is \"in progress\"."}
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/state"
      responses:
        "200": {$ref: "#/components/responses/OperationPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /upcoming:
    get:
      operationId: upcoming
      tags: [readings]
      summary: List one runtime's pending and running operations across orchestrations, soonest first
      parameters:
        - $ref: "#/components/parameters/runtime"
      responses:
        "200": {$ref: "#/components/responses/Upcoming"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /upcoming.ics:
    get:
      operationId: upcomingCalendar
      tags: [readings]
      summary: Get the same as an iCalendar file
      parameters:
        - $ref: "#/components/parameters/runtime"
      responses:
        "200": {$ref: "#/components/responses/Calendar"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

  /openapi.yaml:
    get:
      operationId: describe
      tags: [readings]
      summary: Get this file
      responses:
        "200": {$ref: "#/components/responses/OpenAPI"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: What the authorizer that ships takes. A broker may have its own.

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: The orchestration's ID.}
    operationID: {name: operationID, in: path, required: true, schema: {type: string}}
    page: {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
    pageSize: {name: page_size, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 100}}
    state: {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/State"}}}
    reason: {name: reason, in: query, schema: {type: string}, description: "Why, for the event log."}
    runtime: {name: runtime, in: query, required: true, schema: {type: string}, description: The runtime's ID.}
    operationIDs: {name: operation-id, in: query, schema: {$ref: "#/components/schemas/Names"}}
    runtimes: {name: runtime, in: query, schema: {$ref: "#/components/schemas/Names"}}
    immediate: {name: immediate, in: query, schema: {type: boolean}}
    fail: {name: fail, in: query, schema: {$ref: "#/components/schemas/Names"}, description: Runtimes to assume failing.}
    approvalDelay: {name: approvalDelay, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: How long each approval takes.}
    after: {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}, description: The number of the last event seen.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}

  responses:
    ID:
      description: It is recorded.
      content: {application/json: {schema: {$ref: "#/components/schemas/ID"}}}
    Status:
      description: The orchestration as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    StatusPage:
      description: A page of orchestrations.
      content: {application/json: {schema: {$ref: "#/components/schemas/StatusPage"}}}
    Operation:
      description: The operation.
      content: {application/json: {schema: {$ref: "#/components/schemas/Operation"}}}
    OperationPage:
      description: A page of operations.
      content: {application/json: {schema: {$ref: "#/components/schemas/OperationPage"}}}
    Retried:
      description: What became of each operation.
      content: {application/json: {schema: {$ref: "#/components/schemas/Retried"}}}
    Wait:
      description: The reason.
      content: {application/json: {schema: {$ref: "#/components/schemas/Wait"}}}
    Forecast:
      description: The forecast.
      content: {application/json: {schema: {$ref: "#/components/schemas/Forecast"}}}
    Events:
      description: The events that follow the cursor.
      content: {application/json: {schema: {$ref: "#/components/schemas/Events"}}}
    Timeline:
      description: The page.
      content: {text/html: {schema: {type: string}}}
    StorePause:
      description: The pause of everything, as it stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/StorePause"}}}
    Down:
      description: The runtimes, by ID. Those that are down only by their labels are not among them.
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/DownRuntime"}}}}
    Runtimes:
      description: The runtimes that were named.
      content: {application/json: {schema: {$ref: "#/components/schemas/Runtimes"}}}
    Upcoming:
      description: The operations. A runtime that no orchestration knows has none.
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/UpcomingOperation"}}}}
    Calendar:
      description: An event for each window that is known, whose UID stays the same when it moves.
      content: {text/calendar: {schema: {type: string}}}
    OpenAPI:
      description: This file.
      content: {application/yaml: {schema: {type: string}}}
    BadRequest:
      description: The body or the query is wrong. The error has a line for each fault.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthenticated:
      description: The caller is unknown.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: The caller may not do this, the server has not turned this write on, or a browser sent a write from another origin.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: There is no such orchestration, operation, runtime or wave.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Conflict:
      description: The present state does not allow it, or the ID has another spec.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body is larger than 16 MiB.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    WrongMediaType:
      description: The body has the wrong Content-Type, or is compressed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    PartlyDone:
      description: The control was applied to every runtime but those listed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Partial"}}}
    PartlyRetried:
      description: The retry was applied to every runtime but those refused or unfinished.
      content: {application/json: {schema: {$ref: "#/components/schemas/PartialRetry"}}}
    Internal:
      description: The server failed, and its log has the cause. A write may have taken effect.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Busy:
      description: Other requests' bodies left no room for this one. Nothing has changed.
      headers:
        Retry-After: {schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Partial:
      type: object
      required: [error, refused, unfinished]
      properties:
        error: {type: string}
        refused: {$ref: "#/components/schemas/Refused"}
        unfinished: {$ref: "#/components/schemas/Unfinished"}
    PartialRetry:
      type: object
      description: The fields of Partial, and for what was done those of Retried.
      required: [error, refused, unfinished, orchestrationID, retryShoots, oldOperations, invalidOperations, msg]
      properties:
        error: {type: string}
        refused: {$ref: "#/components/schemas/Refused"}
        unfinished: {$ref: "#/components/schemas/Unfinished"}
        orchestrationID: {type: string}
        retryShoots: {$ref: "#/components/schemas/Names"}
        oldOperations: {$ref: "#/components/schemas/Names"}
        invalidOperations: {$ref: "#/components/schemas/Names"}
        msg: {type: string}
    Refused:
      type: object
      description: By runtime, why its operation no longer allowed the control.
      additionalProperties: {type: string}
    Unfinished:
      type: array
      description: The runtimes that were left when the control had to stop. It may have reached the first of them, and is safe to repeat.
      items: {type: string}
    State:
      type: string
      enum: [pending, in progress, paused, retrying, canceling, canceled, succeeded, failed, skipped]
    Cause: {type: string, enum: [user, budget, verifier, unproven, vanished]}
    Time: {type: string, format: date-time}
    Bound: {type: string, format: date-time, nullable: true, description: Null if there is none or it is not known.}
    Duration: {type: string, example: 45m, description: "Such as 90s, 45m, 36h or 7d."}
    Amount:
      description: A count, or a percentage such as "5%".
      oneOf: [{type: integer}, {type: string}]
    Names: {type: array, items: {type: string}}
    Strings: {type: object, additionalProperties: {type: string}}
    ID:
      type: object
      required: [orchestrationID]
      properties:
        orchestrationID: {type: string}

    Upgrade:
      type: object
      required: [targets]
      properties:
        targets:
          type: object
          required: [include]
          properties:
            include: {type: array, items: {$ref: "#/components/schemas/Target"}}
            exclude: {type: array, nullable: true, items: {$ref: "#/components/schemas/Target"}}
        strategy:
          type: object
          properties:
            type: {type: string, enum: [parallel, ""]}
            schedule: {type: string, description: "immediate (the default), now, maintenanceWindow or an RFC 3339 start."}
            ScheduleTime: {type: string, format: date-time, description: "The zero time, or the same as the schedule. Beside the schedule now, any time, which is ignored."}
            maintenanceWindow: {type: boolean, description: "Windows are ignored unless this is true or the schedule is maintenanceWindow. Freezes always hold."}
            parallel:
              type: object
              properties:
                workers: {type: integer, minimum: 0, description: "0 is 1. In an answer, 0 stands for a percentage."}
        dryRun: {type: boolean}
        notification: {type: boolean}
        kyma:
          type: object
          nullable: true
          additionalProperties: {type: string}
          properties:
            version: {type: string}
        kubernetes:
          type: object
          nullable: true
          additionalProperties: {type: string}
          properties:
            kubernetesVersion: {type: string}
            machineImage: {type: string}
            machineImageVersion: {type: string}
        retryoperation: {type: object, description: Must be empty.}
    Target:
      type: object
      description: >-
        All of its fields must hold, but an exclusion that has runtimeID excludes that
        runtime whatever the others say. In an answer, a condition of a spec that has
        no field here appears as "labels.KEY" or "match.KEY".
      additionalProperties: {type: string}
      properties:
        target: {type: string, enum: [all, ""]}
        globalAccount: {type: string, description: A regular expression on the label globalAccountID.}
        subAccount: {type: string, description: A regular expression on the label subAccountID.}
        region: {type: string, description: A regular expression on the label region.}
        runtimeID: {type: string}
        planName: {type: string, description: The label plan.}
        shoot: {type: string, description: The label shootName.}
        instanceID: {type: string, description: The label instanceID.}

    Spec:
      type: object
      description: It needs targets.include, unless it has reverts.
      properties:
        id: {type: string, description: Generated if missing. With one the request is safe to repeat.}
        kind: {type: string}
        parameters: {$ref: "#/components/schemas/Strings"}
        targets: {$ref: "#/components/schemas/Targets"}
        start: {$ref: "#/components/schemas/Time"}
        deadline: {$ref: "#/components/schemas/Deadline"}
        standing: {type: boolean, description: "Runtimes that come to match keep joining, and it does not end when its work is done."}
        parallel: {$ref: "#/components/schemas/Amount"}
        limits: {type: object, additionalProperties: {$ref: "#/components/schemas/Amount"}}
        spacing: {$ref: "#/components/schemas/Duration"}
        estimate: {$ref: "#/components/schemas/Duration"}
        timeout: {$ref: "#/components/schemas/Duration"}
        overrun: {$ref: "#/components/schemas/Duration"}
        retries: {type: integer, minimum: 0}
        waves: {type: array, items: {$ref: "#/components/schemas/Wave"}}
        order: {$ref: "#/components/schemas/Order"}
        maxFailures: {$ref: "#/components/schemas/Amount"}
        verify: {type: string, enum: [soak, always], description: When the verifier is asked.}
        reverts: {type: string, description: "The orchestration to undo, which is canceled."}
        supersedes: {$ref: "#/components/schemas/Names"}
        overtakes: {type: boolean, description: Earlier orchestrations of the kind skip each runtime on which this one has started. It needs a kind.}
        notify: {type: boolean}
        notice: {$ref: "#/components/schemas/Duration"}
        remind: {$ref: "#/components/schemas/Duration"}
        notifyProgress: {type: boolean}
        ignoreWindows: {type: boolean}
        ignoreFreezes: {type: boolean}
        dryRun: {type: boolean}
    Deadline:
      description: From this time on, every runtime's window is open.
      oneOf:
        - $ref: "#/components/schemas/Time"
        - type: object
          required: [at]
          properties:
            at: {$ref: "#/components/schemas/Time"}
            ignoreFreezes: {type: string, enum: [own, all], description: The freezes that no longer hold from then on.}
    Targets:
      type: object
      properties:
        include: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Selector"}}
        exclude: {type: array, items: {$ref: "#/components/schemas/Selector"}}
    Selector:
      type: object
      properties:
        all: {type: boolean}
        ids: {$ref: "#/components/schemas/Names"}
        labels: {$ref: "#/components/schemas/Strings"}
        match: {$ref: "#/components/schemas/Strings"}
    Order:
      type: object
      required: [per, by, values]
      properties:
        per: {type: string}
        by: {type: string}
        values: {$ref: "#/components/schemas/Names"}
    Wave:
      type: object
      required: [name]
      properties:
        name: {type: string}
        select: {$ref: "#/components/schemas/Selector"}
        size: {$ref: "#/components/schemas/Amount"}
        promoteAt: {$ref: "#/components/schemas/Amount"}
        parallel: {$ref: "#/components/schemas/Amount"}
        maxFailures: {$ref: "#/components/schemas/Amount"}
        soak: {$ref: "#/components/schemas/Duration"}
        approval: {type: boolean}
        optional: {type: boolean}

    Pause:
      type: object
      properties:
        reason: {type: string}
    PauseAll:
      type: object
      properties:
        except: {type: array, items: {type: string}, description: "Orchestrations that go on, also ones that are yet to be submitted."}
        reason: {type: string}
    Resume:
      type: object
      properties:
        accept: {$ref: "#/components/schemas/Cause"}
        reason: {type: string}
    Approve:
      type: object
      required: [wave]
      properties:
        wave: {type: string}
        reason: {type: string}
    Runtimes:
      type: object
      required: [runtimes]
      properties:
        runtimes: {$ref: "#/components/schemas/Names"}
        reason: {type: string}
    Reschedule:
      type: object
      description: Give either notBefore or immediate.
      required: [runtimes]
      properties:
        runtimes: {$ref: "#/components/schemas/Names"}
        notBefore: {$ref: "#/components/schemas/Time"}
        immediate: {type: boolean}
        until: {type: string, format: date-time, description: "With immediate, the time after which the operation waits for its window again."}
        reason: {type: string}
    Retry:
      type: object
      description: Naming no operation and no runtime means all that failed.
      properties:
        operation-id: {$ref: "#/components/schemas/Names"}
        runtime: {$ref: "#/components/schemas/Names"}
        immediate: {type: boolean}
        reason: {type: string}
    Retried:
      type: object
      required: [orchestrationID, retryShoots, oldOperations, invalidOperations, msg]
      properties:
        orchestrationID: {type: string}
        retryShoots: {type: array, items: {type: string}, description: "The retried runtimes' shootName labels, or their IDs."}
        oldOperations: {type: array, items: {type: string}, description: "Refused, as a later orchestration of the kind has started on the runtime."}
        invalidOperations: {type: array, items: {type: string}, description: "Unknown, not failed or already retried."}
        msg: {type: string}

    Status:
      type: object
      required: [orchestrationID, type, state, description, createdAt, updatedAt, parameters, operationStats]
      properties:
        orchestrationID: {type: string}
        type: {type: string, description: The kind.}
        state: {$ref: "#/components/schemas/State"}
        description: {type: string}
        createdAt: {$ref: "#/components/schemas/Time"}
        updatedAt: {$ref: "#/components/schemas/Time"}
        parameters: {$ref: "#/components/schemas/Upgrade"}
        operationStats: {type: object, additionalProperties: {type: integer}, description: Each runtime's latest operation by state.}
        spec: {$ref: "#/components/schemas/Spec"}
        pause: {$ref: "#/components/schemas/Paused"}
        driver: {$ref: "#/components/schemas/Driver"}
        wave: {type: string, description: The latest wave to have opened.}
        soakUntil: {$ref: "#/components/schemas/Time"}
        approval: {type: string, description: The wave that waits for approval.}
        waiting: {$ref: "#/components/schemas/Wait"}
        problems: {$ref: "#/components/schemas/Names"}
        undeliveredNotices: {type: integer}
        endedAt: {$ref: "#/components/schemas/Time"}
    Driver:
      type: object
      nullable: true
      description: Who last drove the orchestration. Null if nobody has, and once it has ended.
      required: [name, seen, alive]
      properties:
        name: {type: string}
        seen: {$ref: "#/components/schemas/Time"}
        alive: {type: boolean, description: "False after a shutdown, or a silence longer than its lease by the server's clock."}
    StorePause:
      type: object
      required: [paused, by, reason, since, except, unbound]
      properties:
        paused: {type: boolean}
        by: {type: string}
        reason: {type: string}
        since: {$ref: "#/components/schemas/Bound"}
        except: {$ref: "#/components/schemas/Names"}
        unbound:
          type: array
          items: {type: string}
          description: Orchestrations whose lease a process of the first release holds. It obeys neither this pause nor guards.
    DownRuntime:
      type: object
      required: [runtime, why, since, orchestration]
      properties:
        runtime: {type: string}
        why: {type: string, enum: [busy, failed]}
        since: {$ref: "#/components/schemas/Time"}
        orchestration: {type: string}
    Paused:
      type: object
      required: [cause, message]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        message: {type: string}
        cleared: {type: boolean, description: The cause no longer holds.}
    StatusPage:
      type: object
      required: [data, count, totalCount]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Status"}}
        count: {type: integer}
        totalCount: {type: integer}
    Operation:
      type: object
      required: [operationID, orchestrationID, runtimeID, globalAccountID, subAccountID, servicePlanID, servicePlanName,
        shootName, dryRun, maintenanceWindowBegin, maintenanceWindowEnd, state, description, kymaConfig, clusterConfig,
        type, attempt, createdAt]
      properties:
        operationID: {type: string}
        orchestrationID: {type: string}
        runtimeID: {type: string}
        globalAccountID: {type: string}
        subAccountID: {type: string}
        servicePlanID: {type: string, description: The label planID.}
        servicePlanName: {type: string, description: The label plan.}
        shootName: {type: string}
        dryRun: {type: boolean}
        maintenanceWindowBegin: {$ref: "#/components/schemas/Bound"}
        maintenanceWindowEnd: {$ref: "#/components/schemas/Bound"}
        state: {$ref: "#/components/schemas/State"}
        description: {type: string}
        kymaConfig:
          type: object
          description: The parameter of this name, if it is set.
          properties:
            version: {type: string}
        clusterConfig:
          type: object
          description: The parameters of these names, where they are set.
          properties:
            kubernetesVersion: {type: string}
            machineImage: {type: string}
            machineImageVersion: {type: string}
        type: {type: string, description: The orchestration's kind.}
        attempt: {type: integer}
        wave: {type: string}
        labels: {$ref: "#/components/schemas/Strings"}
        parameters: {$ref: "#/components/schemas/Strings"}
        notBefore: {type: string, format: date-time, description: "The time to which it was postponed, here or in an orchestration that this one supersedes."}
        immediate: {type: boolean, description: It need not wait for its window or its notice period.}
        until: {type: string, format: date-time, description: When it stops being immediate.}
        forced: {$ref: "#/components/schemas/Forced"}
        outputs: {$ref: "#/components/schemas/Strings"}
        reverts: {$ref: "#/components/schemas/Reverted"}
        createdAt: {$ref: "#/components/schemas/Time"}
        startedAt: {$ref: "#/components/schemas/Time"}
        endedAt: {$ref: "#/components/schemas/Time"}
    UpcomingOperation:
      type: object
      description: notBefore and window are null until it is known when its wave opens, and if it has no window.
      required: [orchestration, operation, kind, parameters, state, notBefore, window, deadline, forced]
      properties:
        orchestration: {type: string}
        operation: {type: string}
        kind: {type: string}
        parameters: {$ref: "#/components/schemas/Strings"}
        state: {$ref: "#/components/schemas/State"}
        notBefore: {$ref: "#/components/schemas/Bound"}
        window:
          type: object
          nullable: true
          properties:
            begin: {$ref: "#/components/schemas/Bound"}
            end: {$ref: "#/components/schemas/Bound"}
        deadline: {$ref: "#/components/schemas/Bound"}
        forced: {$ref: "#/components/schemas/Forced"}
    Forced: {type: boolean, description: Only the deadline lets it start in that window.}
    Reverted:
      type: object
      description: The operation that this one undoes.
      required: [orchestration, state]
      properties:
        orchestration: {type: string}
        state: {$ref: "#/components/schemas/State"}
        parameters: {$ref: "#/components/schemas/Strings"}
        outputs: {$ref: "#/components/schemas/Strings"}
    OperationPage:
      type: object
      required: [data, count, totalCount]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Operation"}}
        count: {type: integer}
        totalCount: {type: integer}
    Wait:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "Such as window, freeze, limit, guard, order or verifier; the state, if it is not pending. A standing orchestration with nothing to do has standing."}
        message: {type: string}
        needsPerson: {type: boolean, description: "Broken runtimes alone keep the operation back, through a guard or the order."}
        until: {$ref: "#/components/schemas/Bound"}
        forced: {$ref: "#/components/schemas/Forced"}
        outputs: {$ref: "#/components/schemas/Strings"}
        reverts: {$ref: "#/components/schemas/Reverted"}
    Forecast:
      type: object
      required: [at, finish, operations, unschedulable]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        finish: {$ref: "#/components/schemas/Bound"}
        pause: {$ref: "#/components/schemas/Paused"}
        operations:
          type: array
          items:
            type: object
            required: [runtime, wave, start, end, window, state, forced]
            properties:
              runtime: {type: string}
              wave: {type: string}
              start: {$ref: "#/components/schemas/Time"}
              end: {$ref: "#/components/schemas/Time"}
              window:
                type: object
                properties:
                  begin: {$ref: "#/components/schemas/Bound"}
                  end: {$ref: "#/components/schemas/Bound"}
              state: {$ref: "#/components/schemas/State"}
              forced: {$ref: "#/components/schemas/Forced"}
        unschedulable:
          type: array
          items:
            type: object
            required: [runtime, code, reason]
            properties:
              runtime: {type: string}
              code: {type: string}
              reason: {type: string}
    Events:
      type: object
      required: [data, count, next]
      properties:
        data:
          type: array
          items:
            type: object
            required: [number, time, type]
            properties:
              number: {type: integer}
              time: {$ref: "#/components/schemas/Time"}
              type: {type: string, description: "orchestration, operation, control, wave, info or warning; there may be more."}
              runtime: {type: string}
              operation: {type: string}
              state: {$ref: "#/components/schemas/State"}
              message: {type: string}
              by: {type: string}
              reason: {type: string}
        count: {type: integer}
        next: {type: integer, description: What to send as after in the next request.}
