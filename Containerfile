# docs/containers.md says how to build and run these. The steps are shared with packaging/container/apptainer.def.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
COPY . /source
RUN /source/packaging/container/step build

# The toolchain and the judges, for a checkout that is mounted at /source.
FROM ${BASE} AS dev
ENV TRACEMILL_VENV=/opt/venv
COPY Makefile /setup/
COPY scripts/install-packages /setup/scripts/
COPY tests/requirements.txt /setup/tests/
COPY packaging/container/step /setup/packaging/container/
RUN /setup/packaging/container/step dev
ENV HOME=/tmp
WORKDIR /source
CMD ["bash"]

FROM ${BASE} AS runtime
COPY --from=build /packages /packages
RUN /packages/step runtime
WORKDIR /data
ENTRYPOINT ["/usr/local/bin/entry-point"]
