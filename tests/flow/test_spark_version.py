import pyspark
import pytest

from peakflow.errors import InputError
from peakflow.flow.session import preflight
from peakflow.flow.session.preflight import check_spark_version


def spark_home(folder, jar):
    for file in (folder / "bin/spark-submit", folder / "jars" / jar):
        file.parent.mkdir()
        file.touch()
    return folder


@pytest.mark.parametrize("version", ["3.5.6", "4.0.1"])
def test_an_old_spark_is_refused_before_any_job(tmp_path, monkeypatch, version):
    monkeypatch.setenv("SPARK_HOME", str(spark_home(tmp_path, f"spark-core_2.13-{version}.jar")))
    with pytest.raises(InputError, match=f"Spark {version} in .* is too old.* 4.1 or later"):
        preflight.spark_home()


@pytest.mark.parametrize(
    ("jar", "found"),
    [
        ("spark-core_2.13-4.1.0-vendor-2.jar", "Spark 4.1.0"),
        ("spark-core_2.13-4.10.0.jar", "Spark 4.10.0"),
        ("all-of-spark.jar", "unknown version"),
    ],
)
def test_a_vendors_or_a_newer_spark_is_taken(tmp_path, jar, found):
    assert found in check_spark_version(spark_home(tmp_path, jar))


def test_a_package_that_two_versions_have_written_is_refused(tmp_path):
    (tmp_path / "version.py").write_text('__version__: str = "4.2.0"')
    with pytest.raises(InputError, match=r"pyspark-client has overwritten Spark 4\.3\.0"):
        check_spark_version(spark_home(tmp_path, "spark-core_2.13-4.3.0.jar"))


def test_the_installed_sparks_version_is_found(monkeypatch):
    monkeypatch.delenv("SPARK_HOME", raising=False)
    assert f"Spark {pyspark.__version__}" in check_spark_version(preflight.spark_home())
