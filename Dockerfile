# docker build --target worker  --tag faceshards-worker .
# docker build --target trainer --tag faceshards-trainer .

# Beam's launcher, for Dataflow and Flink. Its version is that of apache-beam in constraints.txt.
FROM apache/beam_python3.14_sdk:2.79.0 AS beam

FROM python:3.14-slim-bookworm AS base
ENV PATH=/opt/faceshards/venv/bin:$PATH \
    FACESHARDS_CACHE=/opt/faceshards/cache \
    NUMBA_CACHE_DIR=/opt/faceshards/cache/numba \
    HF_HOME=/opt/faceshards/huggingface \
    HF_HUB_DISABLE_TELEMETRY=1 \
    ORT_DISABLE_TELEMETRY=1 \
    PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 10001 faceshards
WORKDIR /home/faceshards

FROM base AS worker
RUN --mount=type=bind,target=/source /source/infra/install worker /opt/faceshards 10001
COPY --from=beam /opt/apache/beam /opt/apache/beam
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
USER 10001
# Dataflow names a scratch folder that only root can write. The launcher takes the last one given.
ENTRYPOINT ["/bin/sh", "-c", "exec /opt/apache/beam/boot \"$@\" --semi_persist_dir=/tmp", "boot"]

# torch's wheels bring CUDA with them, so the host supplies only the driver.
FROM base AS trainer
# torch.compile needs a compiler. Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/source /source/infra/install trainer /opt/faceshards 10001
ENV HF_HUB_OFFLINE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_VISIBLE_DEVICES=all
USER 10001
ENTRYPOINT ["python", "-m", "training.run"]
