# A Spark master, two workers and the pipeline. See "Docker" in docs/cluster.md.
name: wmil

x-common: &common
  image: wmil:local
  pull_policy: never
  init: true
  environment:
    SPARK_MASTER_HOST: master
    SPARK_WORKER_CORES: "2"
    SPARK_WORKER_MEMORY: 2g
  volumes:
    - ${WMIL_PROJECT:-./project}:/project

services:
  master:
    <<: *common
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        UID: ${WMIL_UID:-1000}
    command: master
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *common
    command: worker
    depends_on: [master]
    deploy:
      replicas: 2

  pipeline:
    <<: *common
    command: wmil run /project/wmil.toml
    depends_on: [worker]
    profiles: [run]
