import shutil

import pytest

import wmil
from tests.helpers import FIXTURE
from wmil.core import uris


@pytest.mark.parametrize(
    ("given", "base", "expected"),
    [
        ("file:/x/y", "/base", "/x/y"),
        ("file:///x/my%20file", "/base", "/x/my file"),
        ("FILE://localhost/x/{date:%Y/%m/%d}", "/base", "/x/{date:%Y/%m/%d}"),
        ("in/../10:30.csv", "/base", "/base/10:30.csv"),
        ("{date:/%Y%m%d}", "/base", "/base/{date:/%Y%m%d}"),
        ("hdfs:/x", "/base", "hdfs:///x"),
        ("hdfs://node:8020/a@b/", "/base", "hdfs://node:8020/a@b"),
        ("s3a://bucket/day=0?/hour=1", "/base", "s3a://bucket/day=0?/hour=1"),
        ("abfs://box@account/x", "/base", "abfs://box@account/x"),
        ("../in.csv", "s3://bucket/conf", "s3://bucket/in.csv"),
    ],
)
def test_each_spelling_leads_to_the_place_that_it_names(given, base, expected):
    assert uris.absolute_uri(given, base) == expected
    assert uris.hide_secrets(expected) == expected


def test_dbfs_is_read_where_it_is_mounted_and_refused_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(uris, "_DBFS_MOUNT", tmp_path)
    assert uris.absolute_uri("dbfs:/x/y", "/base") == f"{tmp_path}/x/y"
    monkeypatch.setattr(uris, "_DBFS_MOUNT", tmp_path / "absent")
    with pytest.raises(wmil.WmilError, match="only on Databricks"):
        uris.absolute_uri("dbfs:/x/y", "/base")


@pytest.mark.parametrize("given", ["file:/x/y", "dbfs:/x/y", "s3a://bucket/x", "hdfs:///x"])
def test_spark_gets_a_path_with_its_scheme(tmp_path, monkeypatch, given):
    monkeypatch.setattr(uris, "_DBFS_MOUNT", tmp_path)
    assert uris.hadoop_uri(uris.absolute_uri(given, "/base")) == given


def test_a_bucket_after_one_slash_is_refused():
    with pytest.raises(wmil.WmilError, match="two slashes"):
        uris.absolute_uri("s3:/bucket/x", "/base")


@pytest.mark.parametrize(
    ("given", "connection"),
    [
        ("s3://key:hunter2@bucket/x", "s3://key:hunter2@bucket"),
        ("s3://key:hun/t+r2@bucket/x/", "s3://key:hun%2Ft%2Br2@bucket"),
        ("s3://key:hun%2Fter@2@bucket/x", "s3://key:hun%2Fter%402@bucket"),
        ("s3://bucket/x?sv=1&sig=hunter2", "s3://bucket?sv=1&sig=hunter2"),
    ],
)
def test_a_secret_reaches_the_connection_and_nothing_else(object_store, given, connection):
    uri = uris.absolute_uri(given, "/base")
    assert uri == "s3://bucket/x"
    assert "hun" not in uris.hide_secrets(f"No file {given} here")
    uris.file_system(f"{uri}/file")
    assert object_store.connections == {connection}


def test_two_folders_of_a_bucket_keep_their_own_keys(object_store):
    for given in ("s3://reader:a@bucket/in/*.csv", "s3://writer:b@bucket/out"):
        uris.absolute_uri(given, "/base")
    uris.file_system("s3://bucket/out/model")
    assert object_store.connections == {"s3://writer:b@bucket"}


def test_an_unknown_scheme_is_refused_without_its_secret(monkeypatch):
    monkeypatch.setattr(uris, "secrets", {})
    with pytest.raises(wmil.WmilError, match="Cannot reach nosuch://host") as raised:
        wmil.load("nosuch://me:hunter2@host/model")
    assert "hunter2" not in str(raised.value)


def test_load_takes_a_uri(model, object_store):
    folder = shutil.copytree(FIXTURE / "warehouse/model", object_store.folder / "my model")
    for uri in ("s3://key:secret@bucket/my model", folder.as_uri(), f"file:{folder}"):
        assert wmil.load(uri).model_id == model.model_id
    with pytest.raises(wmil.WmilError, match="no model in s3://bucket/other"):
        wmil.load("s3://key:secret@bucket/other")
