# docs/guides/releases.md has the command that builds this for amd64 and arm64.

# Go cross-compiles, so this stage runs on the builder's own platform, with no emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION COMMIT
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/ebb-autoscaler/ebb/internal/version.version=$VERSION -X github.com/ebb-autoscaler/ebb/internal/version.commit=$COMMIT" \
    -o ebb ./cmd/ebb

FROM scratch
# The clouds' APIs need these. Time zones are in the binary.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/LICENSE /src/ebb /
ARG VERSION=devel
ARG COMMIT
LABEL org.opencontainers.image.title="Ebb" \
      org.opencontainers.image.description="Removes the nodes that the Cluster Autoscaler leaves running" \
      org.opencontainers.image.source="https://github.com/ebb-autoscaler/ebb" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$COMMIT"
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/ebb"]
