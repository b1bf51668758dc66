# A runner with a team's own programs: start from whatever they need, and add the houston binary.
ARG HOUSTON_IMAGE=houston
ARG RUNNER_BASE_IMAGE=alpine:3

FROM ${HOUSTON_IMAGE} AS houston

FROM ${RUNNER_BASE_IMAGE}
COPY --from=houston /usr/local/bin/houston /usr/local/bin/
COPY --from=houston --chown=65532:65532 /data /data
COPY --chown=65532:65532 count-words /usr/local/bin/
USER 65532:65532
ENV HOUSTON_DATA=/data
ENTRYPOINT ["houston"]
CMD ["runner"]
