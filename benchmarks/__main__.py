"""The speed table: python -m benchmarks --help. Nothing else should be running."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version

import click
from matplotlib.figure import Figure
from threadpoolctl import threadpool_info

from benchmarks.jobs import others, targets
from benchmarks.speed import AGREEMENT, factorisation_seconds, measure


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f}"


def draw(rows, path):
    figure = Figure(figsize=(8, 0.9 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    titles = [row.title for row in rows]
    colours = ["#1f6f8b" if row.ratio >= row.goal else "#d98e32" for row in rows]
    axes.barh(titles, [row.ratio - 1 for row in rows], left=1, color=colours)
    axes.plot([row.goal for row in rows], titles, "k|", markersize=11, label="goal")
    for row in rows:
        axes.text(max(row.ratio, row.goal) * 1.08, row.title, f"{row.ratio:.3g}×", va="center", fontsize=8)
    axes.set(xscale="log", xlabel="times as fast as the fastest peer, one thread each", ylim=(len(rows) - 0.4, -0.6))
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center right", frameon=False)
    figure.savefig(path, dpi=110)


@click.command(help="Time the jobs whose titles contain every TEXT beside their fastest peer.")
@click.option("--others", "further", is_flag=True, help="Further shapes, in place of the jobs that have goals.")
@click.option("--chart", type=click.Path(dir_okay=False), help="Also draw the ratios in this file.")
@click.option("--all", "everything", is_flag=True, help="Go on to the service, files, decisions and memory.")
@click.argument("text", nargs=-1)
def main(further, chart, everything, text):
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "ikpls", "scikit-learn"))
    kernels = next((library["architecture"] for library in threadpool_info() if "architecture" in library), "other")
    print(f"{os.cpu_count()} cores, {kernels} BLAS kernels, Python {platform.python_version()}, {versions}\n")
    print("| job | ms | ms, all cores | fastest peer | its ms | ratio | goal | difference |\n" + "|---" * 8 + "|")
    jobs, rows = [job for job in (others() if further else targets()) if all(part in job.name for part in text)], []
    while jobs:
        rows.append(row := measure(jobs.pop(0)))
        ratio = f"{row.ratio:.3g}" if row.ratio >= row.goal else f"**{row.ratio:.3g}**"
        theirs = milliseconds(row.theirs) + "\\*" * row.scaled
        cells = row.title, milliseconds(row.ours), milliseconds(row.all_cores), row.peer, theirs, ratio, row.goal
        print("| " + " | ".join(map(str, cells)) + f" | {row.disagreement:.0e} |", flush=True)
    print("\n\\* Timed on some of the subsets, and scaled. A bold ratio is short of its goal.")
    if not further and not text:
        print(f"One QR factorisation of the 5,000 × 200 X takes {milliseconds(factorisation_seconds(5000, 200))} ms.")
    if chart:
        draw(rows, chart)
    for name in ("service", "files", "decisions", "memory") if everything else ():
        print(flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
    if wrong := [row.title for row in rows if not row.disagreement <= AGREEMENT]:
        raise SystemExit(f"The answers differ by more than {AGREEMENT:g} in: {'; '.join(wrong)}")


main()
