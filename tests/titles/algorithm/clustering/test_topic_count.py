import numpy as np
import pytest

from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding


@pytest.mark.parametrize("copies", [150, 700])
def test_topics_that_are_perfectly_apart_are_not_cut_further(copies):
    subjects = ("足球比赛", "股票市场", "python code")
    titles = [f"{subject} {n}" for n in range(copies) for subject in subjects]
    weights = np.ones(len(titles))
    assert choose_k(SpectralEmbedding(titles, weights, None, None), weights) == len(subjects)
