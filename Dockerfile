FROM python:3.12-slim-trixie AS build
# Add `gpu` for a worker with an NVIDIA card.
ARG EXTRAS=postgres,s3
RUN pip install --no-cache-dir uv
COPY . /source
# From here uv reads the tested versions in pyproject.toml.
WORKDIR /source
RUN uv venv /opt/bolddriver \
    && uv pip install --no-cache --compile-bytecode --python /opt/bolddriver ".[${EXTRAS}]"

FROM python:3.12-slim-trixie
# `bolddriver backup` runs inside the container, and pg_dump must be as new as the compose file's PostgreSQL.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -r /var/lib/apt/lists
RUN useradd --create-home --uid 10001 bolddriver && install --directory --owner bolddriver /data
COPY --from=build /opt/bolddriver /opt/bolddriver
ENV PATH=/opt/bolddriver/bin:$PATH BOLDDRIVER_DATA_DIR=/data ORT_DISABLE_TELEMETRY=1
USER bolddriver
VOLUME /data
EXPOSE 8000
CMD ["bolddriver", "serve", "--host", "0.0.0.0"]
