#!/bin/sh
# Adds the connector for s3a:// to pyspark's jars, in the version of the Hadoop that is among them.
set -eu

jars=$(python -c 'import pyspark; print(pyspark.__path__[0])')/jars
client=$(basename "$jars"/hadoop-client-api-*.jar .jar)
mvn --quiet --batch-mode --file "$(dirname "$0")/pom.xml" dependency:copy-dependencies \
    -Dhadoop.version="${client#hadoop-client-api-}" -DoutputDirectory="$jars"
