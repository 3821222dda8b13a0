"""The cycles that each selector's code takes, and the time that it takes to make."""

import resource
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from driver import opsmith

from .study import Study, means, read_json, with_gain

SELECTORS = ["macro", "lr", "munch", "tree", "graph", "ilp"]


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(study: Study, workload: str, machine: str | Path, selector: str) -> tuple[int, float]:
    """Give the cycles of the program, and the milliseconds that one thread took to compile it."""
    elf, stats = study.scratch / "program.elf", study.scratch / "stats.json"
    before = processor_seconds()
    opsmith("compile", workload, "-m", machine, "--selector", selector, "--jobs", 1, "-o", elf)
    spent = processor_seconds() - before
    opsmith("simulate", elf, "-m", machine, "--stats", stats)
    return read_json(stats)["cycles"], round(1000 * spent, 1)


def run(study: Study) -> None:
    points = study.sweep(tables=["instructions"])
    names = points["outputs"].map({1: "one result", 2: "two results"})
    machines: list[tuple[str, str, str | Path]] = [(it, "no extension", "rv32im") for it in points["workload"].unique()]
    for workload, name, point in zip(points["workload"], names, points["point"], strict=True):
        machines.append((workload, name, study.exploration(point) / "machine.toml"))
    rows = [
        (workload, name, selector, *measure(study, workload, machine, selector))
        for workload, name, machine in machines
        for selector in SELECTORS
    ]
    runs = pd.DataFrame(rows, columns=["workload", "extension", "selector", "cycles", "milliseconds"])
    study.write("runs", runs)
    runs["setting"] = runs["selector"] + " " + runs["extension"]
    gains = means(with_gain(runs, "setting", "graph no extension", ["workload"]), "gain", "selector", "extension")
    study.show("cycles", gains)
    study.show("time", means(runs, "milliseconds", "selector", "extension"), "{:,.0f}")
    figure, axis = plt.subplots(figsize=(8, 4), layout="constrained")
    gains.plot.bar(ax=axis, rot=0, ylabel="speedup over `graph` with no extension")
    study.save("cycles", figure)
