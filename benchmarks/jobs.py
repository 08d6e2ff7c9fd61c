"""The jobs that are timed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

import foldwise
from benchmarks.data import corn, shootout, spectra
from tests.reference_data import dataset

OUTPUTS = ("press", "cumpress", "rmsecv", "rmsec", "cvpred", "misclassed", "reg")


@dataclass
class Job:
    title: str
    load: Callable
    method: str
    cvi: str
    goal: float = 2
    ncomp: int = 20
    options: dict = field(default_factory=dict)
    weighted: bool = False
    classes: int = 0

    @property
    def name(self):
        return f"{self.method} {self.cvi}, {self.title}"

    @cached_property
    def data(self):
        return self.load()

    @property
    def x(self):
        return self.data[0]

    @cached_property
    def y(self):
        if self.classes:
            ranks = np.argsort(np.argsort(self.data[1][:, 0]))
            return np.array(list("ABCDEF"))[ranks * self.classes // len(ranks)]
        return None if self.method == "pca" else self.data[1]

    @cached_property
    def targets(self):
        return (self.y[:, None] == np.unique(self.y)).astype(float) if self.classes else self.y

    @cached_property
    def weights(self):
        return np.random.default_rng(0).uniform(0.5, 2, len(self.x)) if self.weighted else None

    @property
    def autoscaled(self):
        return self.options.get("preprocessing") == 2

    @property
    def steps(self):
        return () if self.autoscaled else self.options.get("preprocessing", {}).get("x", ())

    def run(self):
        arguments = self.x, self.y, self.method, self.cvi, self.ncomp
        return outputs(foldwise.crossval(*arguments, weights=self.weights, **self.options))


def outputs(result):
    """Read all the outputs of crossval, since a result works out, or parses, each field when it is first read."""
    for name in OUTPUTS:
        getattr(result, name)
    return result


def simulated(rows, variables, responses=1):
    return f"{rows:,} × {variables:,}" + (f", {responses} y" if responses > 1 else ""), partial(
        spectra, rows, variables, responses
    )


def variant(label, source):
    return f"{source[0]}, {label}", source[1]


SHOOTOUT, CORN = ("shootout1", shootout), ("corn 80 × 700, 4 y", corn)
TECATOR = "Tecator 215 × 100, 3 y", lambda: dataset("tecator")[:2]
AUTOSCALE = {"preprocessing": 2}


def targets():
    """The jobs that have goals of their own."""
    return [
        Job(*CORN, "pls", "loo", 20),
        Job(*CORN, "nip", "loo", 20),
        Job(*SHOOTOUT, "pls", "loo", 20),
        Job(*variant("autoscaled", SHOOTOUT), "pls", "loo", 8, options=AUTOSCALE),
        Job(*simulated(300, 10_000), "pls", "loo", 150),
        Job(*simulated(5000, 200, 3), "pls", "loo", 15),
        Job(*simulated(5000, 200, 3), "nip", "loo", 15),
        Job(*SHOOTOUT, "pls", "rnd:10:20", 5),
        Job(*SHOOTOUT, "pls", "vet:10", 2.5),
        Job(*simulated(2000, 1000), "pls", "vet:10", 2.5),
        Job(*variant("autoscaled", simulated(50_000, 300)), "pls", "vet:10", 2, options=AUTOSCALE),
        *(Job(*SHOOTOUT, method, "loo", 20) for method in ("pcr", "correlationpcr", "pca")),
        *(Job(*simulated(5000, 500), method, "vet:10", 2.5) for method in ("pcr", "pca")),
        *(Job(*SHOOTOUT, method, "vet:10", 2) for method in ("pcr", "pca")),
        Job(*variant("derivative + SNV", SHOOTOUT), "pls", "loo", 5, options=chain("derivative", "snv")),
        Job(*variant("MSC", SHOOTOUT), "pls", "loo", 5, options=chain("msc")),
        Job(*variant("weights", SHOOTOUT), "pls", "loo", 5, weighted=True),
        Job(*variant("jackknife", SHOOTOUT), "pls", "loo", 5, options={"jackknife": True}),
        Job(*variant("3 classes", SHOOTOUT), "pls", "loo", 5, classes=3),
        Job(*variant("autoscaled", SHOOTOUT), "pcr", "loo", 5, options=AUTOSCALE),
        Job(*simulated(2000, 200), "lwr", "vet:10", 5, ncomp=10),
        *(Job(*simulated(5000, 200, 3), method, cvi) for method in ("mlr", "cls") for cvi in ("loo", "vet:10")),
    ]


def others():
    """Further shapes, small and awkward ones too, to show up any cliff."""
    shapes = [simulated(60, 401), simulated(150, 30), simulated(1200, 3000), simulated(100, 20_000), TECATOR]
    jobs = [Job(*shape, method, cvi) for shape in shapes for method in ("pls", "pcr") for cvi in ("vet:5", "loo")]
    scaled = [variant("autoscaled", simulated(*shape)) for shape in ((200, 5000), (3000, 100))]
    jobs += [Job(*shape, method, cvi, options=AUTOSCALE) for shape in scaled for method in ("pls", "pcr")
             for cvi in ("vet:10", "loo")]  # fmt: skip
    return [*jobs, Job(*variant("3 classes", simulated(3000, 100)), "pls", "loo", classes=3)]


def chain(*steps):
    return {"preprocessing": {"x": list(steps)}}
