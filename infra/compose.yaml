# A Dask cluster and an S3 store on one machine. docs/clusters.md has the commands.
name: faceshards

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: ${STORE_USER:?choose a user name for the store}
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?choose a password for the store}

x-client: &client
  init: true
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://store:8333
    AWS_EC2_METADATA_DISABLED: "true"

x-worker: &worker
  <<: *client
  build: {context: .., target: worker}

services:
  store:
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      # Only the S3 gateway asks for credentials, so the other servers stay on the container's loopback.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *credentials
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["store:/data"]

  scheduler:
    <<: *worker
    entrypoint: [dask, scheduler, --no-dashboard]

  worker:
    <<: *worker
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads=1, --no-dashboard]
    depends_on: [scheduler, store]
    restart: unless-stopped
    deploy:
      replicas: ${WORKERS:-2}

  upload:
    <<: *worker
    profiles: [jobs]
    entrypoint:
      - python
      - -c
      - |
        import fsspec
        store = fsspec.filesystem("s3")
        store.makedirs("faceshards", exist_ok=True)
        store.put("/sources/", "faceshards/sources/", recursive=True)
    depends_on: [store]
    volumes: ["${SOURCES:-../demo/videos}:/sources:ro"]

  build:
    <<: *worker
    profiles: [jobs]
    entrypoint: [python, -m, pipelines.run, --runner=DaskRunner, "--dask_client_address=tcp://scheduler:8786"]
    command: ["--source=s3://faceshards/sources/labels.csv", "--output=s3://faceshards/data"]
    depends_on: [worker]

  train:
    <<: *client
    profiles: [jobs]
    build: {context: .., target: trainer}
    command:
      [--model=clip_transformer, "--data=s3://faceshards/data", "--output=s3://faceshards/run", --device=cuda]
    depends_on: [store]
    shm_size: 2g
    gpus: all

volumes:
  store:
