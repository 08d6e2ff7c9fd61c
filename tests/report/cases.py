"""Small results of every kind, and the two ways that a result reaches a report."""

from functools import cache

import numpy as np
import orjson

from foldwise import crossval
from foldwise.core.result import Result

AWKWARD_NAMES = ["$a_{b$ 脂肪 حليب 🥩", '</svg><script>alert("x")</script>', "bell\x07\u202e&amp;"]

_rng = np.random.default_rng(0)
X = _rng.standard_normal((30, 3)) @ _rng.standard_normal((3, 12)) + 0.1 * _rng.standard_normal((30, 12))
Y = X[:, :3] + 0.2 * _rng.standard_normal((30, 3))
GAPS = np.where(np.arange(30)[:, None] % 5 == [0, 1], np.nan, Y[:, :2])
CLASSES = np.array(["low", "middle", "high"])[Y[:, 0].argsort().argsort() // 10]
AXIS = list(range(900, 960, 5))
TWO_REGIONS = {"x": [{"name": "select", "ranges": [[900, 915], [935, 955]]}, "autoscale"], "y": ["autoscale"]}

_JOBS = {
    "one y": lambda: crossval(X, Y[:, 0], ncomp=5, jackknife=True, permutations=9, variables=AXIS, responses=["fat"]),
    "two y": lambda: crossval(X, Y[:, :2], "pcr", ["rnd", 3, 2], 4, rmsec=False),
    "pca": lambda: crossval(X, None, "pca", ncomp=5, variables=AXIS, preprocessing={"x": TWO_REGIONS["x"]}),
    "classes": lambda: crossval(X, CLASSES, ncomp=3),
    "one class": lambda: crossval(X, Y[:, 0] > 0, "mlr", jackknife=True),
    "overlapping classes": lambda: crossval(X, Y[:, :2] > 0, ncomp=1),
    "cls": lambda: crossval(X, Y[:, 0], "cls"),
    "lwr": lambda: crossval(X, Y[:, 0], "lwr", ncomp=2),
    "per response": lambda: crossval(X, GAPS, ncomp=4, per_response=True, jackknife=True),
    "test set": lambda: crossval(X, Y[:, 0], cvi=[-1] * 20 + [-2] * 8 + [0] * 2, ncomp=3, jackknife=True),
    "constant y": lambda: crossval(X, np.ones(30), ncomp=2, jackknife=True, permutations=3),
    "three rows": lambda: crossval(X[:3, :1], Y[:3, 0], cvi=["loo"]),
    "awkward names": lambda: crossval(
        X, Y, ncomp=3, responses=AWKWARD_NAMES, samples=AWKWARD_NAMES * 10, variables=AWKWARD_NAMES * 4
    ),
}
KINDS = list(_JOBS)


@cache
def result_of(kind):
    return _JOBS[kind]()


def stored(result):
    """As the service and the client have it: through JSON."""
    return Result.from_document(orjson.loads(orjson.dumps(result.document(), option=orjson.OPT_SERIALIZE_NUMPY)))
