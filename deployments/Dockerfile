# One image for the Dask scheduler, its CPU and GPU workers, and the Prefect worker, so that their versions match.
# From the repository's root: docker build -f deployments/Dockerfile -t curator-core .
FROM python:3.12-slim

# The CUDA libraries come as wheels. The host provides the driver, through the NVIDIA Container Toolkit.
ARG EXTRAS=all,cuda12

COPY pyproject.toml README.md /src/
COPY curator_core /src/curator_core
COPY flows /src/flows
COPY tasks /src/tasks
COPY deployments/recipes /src/deployments/recipes
RUN pip install --no-cache-dir "/src[${EXTRAS}]" && rm -r /src

RUN useradd --create-home curator
USER curator
WORKDIR /home/curator
ENV DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    NUMBA_CACHE_DIR=/home/curator/.cache/numba \
    OMP_NUM_THREADS=1

CMD ["curate", "--help"]
