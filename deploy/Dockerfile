# From the root of the checkout: docker build -f deploy/Dockerfile -t boughtwith .

FROM python:3.11-slim AS common
ENV PATH=/opt/boughtwith/bin:$PATH NUMBA_CACHE_DIR=/opt/boughtwith/kernels

# Numba only loads kernels that were compiled for the processor it is told about, so the build and
# every later run name the same one. On x86, "generic" would count bits in software.
FROM common AS amd64
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=+popcnt

FROM common AS arm64
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=+neon

FROM $TARGETARCH AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/boughtwith
RUN pip --python /opt/boughtwith/bin/python install --only-binary :all: -c constraints.txt '.[registry]'
# It is 86 MB, and only fetches a Redis for `boughtwith up`.
RUN pip --python /opt/boughtwith/bin/python uninstall --yes py-rattler
RUN python -m boughtwith.service.kernels

FROM $TARGETARCH
COPY --from=build /opt/boughtwith /opt/boughtwith
ENV BOUGHTWITH_HOST=0.0.0.0 BOUGHTWITH_LOG_FORMAT=json
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["boughtwith"]
CMD ["run", "api"]
