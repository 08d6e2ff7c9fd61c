"""Files, the client and the command line, each beside its floor: python -m benchmarks.files [csv client help]"""

import io
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import foldwise
from benchmarks.jobs import outputs
from benchmarks.service import medians, seconds, spectra
from foldwise.spec.datasets import Choice
from foldwise.tables.files import read_file
from foldwise.tables.selection import Source, select
from tests.reference_data import REFERENCE, dataset
from tests.servers import FOLDWISE, serving


def write_csv(path, rows, variables):
    x, y = spectra(rows, variables)
    values = io.StringIO()
    np.savetxt(values, np.column_stack([y, x]), fmt="%.6f", delimiter=",")
    header = ",".join(["id", "fat", *map(str, range(400, 400 + 2 * variables, 2))])
    path.write_text("\n".join([header, *(f"S{row},{line}" for row, line in enumerate(values.getvalue().split()))]))


def read(path):
    book = read_file(path, path.name)
    return select({"x": Source(book, Choice()), "y": Source(book, Choice(columns=["fat"]))})


def slowest_health_check(server, action):
    waits = []
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(action)
        while not work.done():
            waits.append(seconds(lambda: server.api.get("/healthz")))
            time.sleep(0.01)
        work.result()
    return max(waits)


def time_csv(path, server, client):
    assert np.array_equal(read(path).x, pd.read_csv(path).iloc[:, 2:])
    readers = [lambda: pd.read_csv(path), lambda: read_file(path, path.name), lambda: read(path)]
    bare, table, chosen = medians(readers, 11)
    beside, upload = medians([readers[0], lambda: client.upload(path)], 5)
    stall = slowest_health_check(server, lambda: client.upload(path))
    print(f"  read_csv {bare:.2f} s; to a table {table / bare:.2f}x; on to x and y {chosen / bare:.2f}x")
    print(f"  whole upload {upload / beside:.2f}x; slowest /healthz meanwhile {stall * 1000:.0f} ms")


def csv():
    with tempfile.TemporaryDirectory() as folder, serving() as server, foldwise.Client(server.url) as client:
        for rows, variables in ((8400, 1000), (160_000, 50)):
            write_csv(path := Path(folder, "spectra.csv"), rows, variables)
            print(f"CSV of {rows:,} × {variables:,}, {path.stat().st_size / 1e6:.0f} MB")
            time_csv(path, server, client)


def time_client(remote, label, repeats, *arguments, **options):
    there, here = (partial(run, *arguments, **options) for run in (remote.crossval, foldwise.crossval))
    np.testing.assert_allclose(there().rmsecv, here().rmsecv)
    actions = [lambda: outputs(there()), lambda: outputs(here()), lambda: here().document()]
    served, local, whole = medians(actions, repeats)
    print(f"{label}, through the client: {served * 1000:.0f} ms")
    print(f"  {served / local:.2f}x in process; {served / whole:.2f}x in process with every field read")


def client():
    name = "shootout1" if REFERENCE.is_dir() else "655 × 650"
    x, y = dataset(name)[:2] if REFERENCE.is_dir() else spectra(655, 650)
    loo = (x, y[:, -1], "pls", ["loo"], 20)
    with serving() as server, foldwise.Client(server.url) as remote, threadpool_limits(1):
        time_client(remote, f"{name}, leave-one-out", 61, *loo)
        time_client(remote, "the same with a jackknife", 7, *loo, jackknife=True)
        time_client(remote, "50,000 × 300, 10 subsets", 7, *spectra(50_000, 300), "pls", ["vet", 10], 20)


def start_up():
    commands = [[FOLDWISE, "--help"], [FOLDWISE, "run", "--help"], [sys.executable, "-c", ""]]
    times = medians([lambda each=each: subprocess.run(each, check=True, capture_output=True) for each in commands], 9)
    print("--help {:.3f} s; run --help {:.3f} s; Python alone {:.3f} s".format(*times))


BENCHMARKS = {"csv": csv, "client": client, "help": start_up}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
