# Build it from the root of the repository, which has the library:
#
#   docker build -f examples/controller/Dockerfile -t fleet-upgrade .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -C examples/controller -trimpath -buildvcs=false -o /fleet-upgrade .

# The program is static, carries its time zones, and talks only to the API server.
FROM scratch
COPY --from=build /fleet-upgrade /fleet-upgrade
USER 65532:65532
ENTRYPOINT ["/fleet-upgrade"]
