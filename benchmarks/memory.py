"""Time and peak memory as a job grows: python -m benchmarks.memory. Each job runs in a fresh process, as a worker's."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import spectra
from foldwise.core.problem import prepare
from foldwise.core.result import fields_of
from foldwise.core.run import run
from foldwise.packed import write_result
from foldwise.spec.request import parse_request

MB = 1e6
CHAIN = {"x": ["derivative", "snv", "autoscale"]}
JOBS = [
    ("pls", "vet:10", "", {}, (5000, 500)),
    ("pls", "loo", "", {}, (2000, 200)),
    ("pls", "vet:10", ", derivative + snv + autoscale", {"preprocessing": CHAIN}, (5000, 500)),
    ("pcr", "vet:10", "", {}, (5000, 500)),
    ("pls", "loo", ", jackknife", {"jackknife": True}, (500, 400)),
]


def work(folder, method, cvi, options):
    x, y = np.load(folder / "x.npy"), np.load(folder / "y.npy")
    request = parse_request({"method": method, "cvi": cvi, "options": options})
    with threadpool_limits(1):
        began = perf_counter()
        with (folder / "result").open("wb") as file:
            write_result(file, fields_of(run(prepare(x, y, request))), structured=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return perf_counter() - began, peak, 4 * x.nbytes + (folder / "result").stat().st_size + 300 * MB


def save(folder, shape):
    for name, values in zip("xy", spectra(*shape), strict=True):
        np.save(folder / name, values)


def apart(action, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()


def main():
    print("| job | rows × variables | seconds | peak MB | bound MB |\n|---|---|---|---|---|")
    for method, cvi, label, options, (rows, variables) in JOBS:
        for shape in ((rows, variables), (10 * rows, variables), (rows, 10 * variables)):
            with TemporaryDirectory() as folder:
                apart(save, Path(folder), shape)
                seconds, peak, bound = apart(work, Path(folder), method, cvi, options)
            size = f"{shape[0]:,} × {shape[1]:,}"
            print(f"| {method} {cvi}{label} | {size} | {seconds:.2f} | {peak / MB:.0f} | {bound / MB:.0f} |")


if __name__ == "__main__":
    main()
