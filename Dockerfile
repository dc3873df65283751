FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN --mount=type=cache,target=/go/pkg/mod go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
# The same build as in scripts/release.sh; a test compares the two.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -tags kustomize_disable_go_plugin_support -trimpath \
    -ldflags "-s -w -X github.com/fitout-dev/fitout/internal/cli.version=$VERSION" -o /fitout .

FROM scratch
LABEL org.opencontainers.image.title=fitout org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /fitout /src/LICENSE /
USER 65532:65532
ENTRYPOINT ["/fitout"]
