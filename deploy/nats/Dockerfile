# A stock NATS server that can write its volumes without being root.
ARG NATS_IMAGE=nats:2.15-alpine
FROM ${NATS_IMAGE}
RUN mkdir -p /data /secrets/nats /secrets/key && chown 65532:65532 /data /secrets/nats /secrets/key
COPY --chown=65532:65532 make-secrets /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["nats-server", "--config", "/etc/nats/nats.conf"]
CMD []
