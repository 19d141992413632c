# One image for every role, so that driver and executors have the same Python and Spark.
FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY wmil /src/wmil
COPY jobs /src/jobs
COPY pipeline /src/pipeline
RUN pip install --no-cache-dir /src && rm -r /src

# So that Spark can fetch an archive or run.py from S3. Maven is needed for this step alone.
COPY docker/add-connector.sh docker/pom.xml /connector/
RUN apt-get update \
    && apt-get install -y --no-install-recommends maven \
    && sh /connector/add-connector.sh \
    && apt-get purge -y --auto-remove maven \
    && rm -rf /var/lib/apt/lists/* /root/.m2 /connector

COPY docker/entrypoint.sh /usr/local/bin/entrypoint.sh

# It must be able to write to the mounted data folder.
ARG UID=1000
RUN useradd --create-home --uid "$UID" wmil
# By number, so that Kubernetes can tell that it is not root.
USER $UID
WORKDIR /home/wmil
ENV HOME=/home/wmil SPARK_WORKER_DIR=/home/wmil/work

ENTRYPOINT ["entrypoint.sh"]
CMD ["wmil", "--help"]
