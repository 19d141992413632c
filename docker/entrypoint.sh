#!/bin/bash
# Starts one role of the cluster in the foreground. Anything else is run as a command.
# Spark itself reads SPARK_MASTER_PORT, SPARK_WORKER_CORES, SPARK_WORKER_DIR and the like.
set -eu

spark() {
    SPARK_HOME=$(python -c 'import pyspark; print(pyspark.__path__[0])')
    export SPARK_HOME
    exec "$SPARK_HOME/bin/$1" "${@:2}"
}

case "${1:-}" in
master)
    # The REST server takes jobs from anyone who can reach it, and Python jobs do not use it.
    export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false ${SPARK_MASTER_OPTS:-}"
    spark spark-class org.apache.spark.deploy.master.Master --host "$SPARK_MASTER_HOST"
    ;;
worker)
    spark spark-class org.apache.spark.deploy.worker.Worker \
        "spark://$SPARK_MASTER_HOST:${SPARK_MASTER_PORT:-7077}"
    ;;
# Spark on Kubernetes starts its pods with one of these two arguments, and sets their variables.
driver)
    spark spark-submit --deploy-mode client \
        --conf "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" "${@:2}"
    ;;
executor)
    SPARK_HOME=$(python -c 'import pyspark; print(pyspark.__path__[0])')
    export SPARK_HOME
    options=()
    for name in $(printf '%s\n' "${!SPARK_JAVA_OPT_@}" | sort --version-sort); do
        options+=("${!name}")
    done
    exec java "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \
        -cp "${SPARK_CONF_DIR:-}:$SPARK_HOME/jars/*:${SPARK_CLASSPATH:-}:$PWD" \
        org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
        --driver-url "$SPARK_DRIVER_URL" --app-id "$SPARK_APPLICATION_ID" \
        --executor-id "$SPARK_EXECUTOR_ID" --cores "$SPARK_EXECUTOR_CORES" \
        --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME" \
        --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
    ;;
*)
    exec "$@"
    ;;
esac
