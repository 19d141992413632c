#!/bin/sh
# Starts one role of the cluster in the foreground. Anything else is run as a command.
# Spark itself reads SPARK_MASTER_PORT, SPARK_WORKER_CORES, SPARK_WORKER_DIR and the like.
set -eu

spark_class() {
    SPARK_HOME=$(python -c 'import pyspark; print(pyspark.__path__[0])')
    export SPARK_HOME
    exec "$SPARK_HOME/bin/spark-class" "$@"
}

case "${1:-}" in
master)
    # The REST server takes jobs from anyone who can reach it, and Python jobs do not use it.
    export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false ${SPARK_MASTER_OPTS:-}"
    spark_class org.apache.spark.deploy.master.Master --host "$SPARK_MASTER_HOST"
    ;;
worker)
    spark_class org.apache.spark.deploy.worker.Worker \
        "spark://$SPARK_MASTER_HOST:${SPARK_MASTER_PORT:-7077}"
    ;;
luigid)
    exec luigid --address "${LUIGID_ADDRESS:-127.0.0.1}" --port "${LUIGID_PORT:-8082}" \
        --state-path luigid-state.pickle
    ;;
*)
    exec "$@"
    ;;
esac
