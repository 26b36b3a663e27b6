from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm.grouping import LANDMARK_CAP
from peakflow.friends.jobs import classify
from peakflow.spark import main
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder
from tests.friends.algorithm.oracle import blobs, counts
from tests.friends.jobs.tables import JOBS, labels_of, load, without_seconds

# A crowd, and a trail that leads away from it in steps which only a ceiling of 1 spans.
TRAIL = np.concatenate([np.linspace(-0.5, 0, 400), 0.75 * np.arange(1, 13)])[:, None]
ALONG_THE_TRAIL = {"scale": "none", "k": 1, "threshold": 1, "max_threshold": 1}


def run_pass(site, request, number):
    return asdict(main.run(lambda: site.spark, "classify", request, number))


def assert_as_estimator(site, request, loop, model):
    assert labels_of(site, request).tolist() == model.labels_.tolist()
    assert without_seconds(loop["rounds"]) == model.rounds_


@pytest.mark.parametrize("partitions", [1, 3])
def test_shuffled_rows_get_the_estimators_groups(site, monkeypatch, partitions):
    # Even the last rounds, which have few rows left, run on Spark.
    monkeypatch.setattr(Compute, "is_local", lambda compute, rows: compute.partitions == 1)
    values = counts(3000)
    order = np.random.default_rng(partitions).permutation(len(values))
    request = load(site, values, order=order, partitions=partitions)
    loop = site.run(request, *JOBS[:3])
    assert_as_estimator(site, request, loop, DensityPeaks().fit(values))


def test_above_the_landmark_cap_the_groups_are_still_the_estimators(site):
    distinct = blobs(LANDMARK_CAP * 3 // 2, columns=3)[0].round(2)
    values = np.vstack([distinct, np.repeat(distinct[:500], 5, axis=0)])
    request = load(site, values, order=slice(None, None, -1), partitions=3, scale="standard")
    loop = site.run(request, *JOBS[:3])
    assert_as_estimator(site, request, loop, DensityPeaks(scale="standard").fit(values))
    assert len(site.table(request, "decision_graph")) == LANDMARK_CAP


def test_the_loop_ends_when_nothing_is_left(site):
    request = load(site, blobs(300)[0], scale="none")
    site.run(request, *JOBS[:2])
    apart = replace(request, input=request.output, output=f"{request.output}-classified")
    loop = site.run(apart, JOBS[2])

    assert loop["done"]
    assert loop["rounds"][-1]["unclustered"] == 0 < loop["rounds"][-1]["clustered"]
    assert set(labels_of(site, apart)) == {0, 1, 2}
    for each in loop["rounds"]:
        for name in ("clustered", "unclustered"):
            assert len(site.table(apart, f"iter_{each['round']}/{name}")) == each[name]


def test_the_loop_ends_when_a_round_clusters_nothing(site):
    request = load(site, np.vstack([blobs(300)[0], [[1e6, 1e6]]]), scale="none")
    last = site.run(request, *JOBS[:3])["rounds"][-1]

    assert (last["clustered"], last["unclustered"]) == (0, 1)
    left_out = site.table(request, "members").query("group_id.isna()")
    assert left_out[["id", "reason"]].values.tolist() == [[300, "outlier"]]


def test_a_long_loop_takes_a_second_pass(site):
    request = load(site, TRAIL, **ALONG_THE_TRAIL)
    site.run(request, *JOBS[:2])
    first = run_pass(site, request, 1)
    assert (first["done"], len(first["rounds"])) == (False, classify.ROUNDS_A_PASS)
    assert not Path(request.output, "members").exists()
    assert run_pass(site, request, 1) == first

    second = run_pass(site, request, 2)
    assert second["done"]
    assert_as_estimator(site, request, second, DensityPeaks(**ALONG_THE_TRAIL).fit(TRAIL))
    assert run_pass(site, request, 3) == second


def test_a_retry_resumes_at_the_last_whole_round(site, monkeypatch):
    request = load(site, TRAIL, **ALONG_THE_TRAIL)
    site.run(request, *JOBS[:2])
    write, written = Folder.write, []

    def crash_once(folder, name, table):
        written.append(name)
        if name == "iter_3/unclustered" and written.count(name) == 1:
            raise OSError("disk gone")
        return write(folder, name, table)

    monkeypatch.setattr(Folder, "write", crash_once)
    with pytest.raises(OSError, match="disk gone"):
        site.run(request, JOBS[2])
    loop = site.run(request, JOBS[2])

    assert (written.count("iter_2/clustered"), written.count("iter_3/clustered")) == (1, 2)
    assert_as_estimator(site, request, loop, DensityPeaks(**ALONG_THE_TRAIL).fit(TRAIL))


def test_other_settings_start_afresh(site):
    request = load(site, TRAIL, **ALONG_THE_TRAIL)
    site.run(request, *JOBS[:3])
    wider = request.settings.model_copy(update={"threshold": 50, "max_threshold": 50})
    loop = site.run(replace(request, settings=wider), JOBS[2])

    assert [each["threshold"] for each in loop["rounds"]] == [50]
    assert not Path(request.output, "iter_2").exists()


@pytest.mark.parametrize("name", ["iter_0/clustered", "iter_8/unclustered"])
def test_a_missing_checkpoint_file_fails_loudly(site, name):
    request = load(site, TRAIL, **ALONG_THE_TRAIL)
    site.run(request, *JOBS[:2])
    run_pass(site, request, 1)
    next(Path(request.output, name).glob("*.parquet")).unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        site.run(request, JOBS[2])
