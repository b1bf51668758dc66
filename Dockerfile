# The image holds the binary and the certificate authorities, and no shell.
# deploy/runner/Dockerfile shows how to add a team's own programs.
ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN mkdir -p /out/usr/local/bin /out/etc/ssl/certs /out/var /empty && mkdir -m 1777 /out/tmp /out/var/tmp \
 && cp /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ \
 && echo 'houston:x:65532:65532::/data:/sbin/nologin' >/out/etc/passwd \
 && CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/usr/local/bin/houston ./cmd/houston

FROM scratch
COPY --from=build /out/ /
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
ENV PATH=/usr/local/bin HOUSTON_DATA=/data HOUSTON_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["houston"]
CMD ["serve"]
