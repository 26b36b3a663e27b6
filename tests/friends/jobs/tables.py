"""Puts arrays through the friend groups' jobs."""

import numpy as np
import pandas as pd

JOBS = ("export", "find_centers", "classify", "recommend")


def load(site, values, ids=None, order=slice(None), **settings):
    """Load the table `users`, with row numbers as ids by default, and make a request for it."""
    frame = pd.DataFrame(values).add_prefix("f")
    columns = list(frame)
    site.load("users", frame.assign(id=range(len(frame)) if ids is None else ids).iloc[order])
    return site.request(feature_columns=columns, **settings)


def labels_of(site, request):
    """Each row's group in the order of the ids, and -1 for none."""
    members = site.table(request, "members").sort_values("id")
    return members["group_id"].fillna(-1).to_numpy(dtype=np.intp)


def without_seconds(rounds):
    return [{name: value for name, value in each.items() if name != "seconds"} for each in rounds]
