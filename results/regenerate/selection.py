"""The cycles that each selector's code takes, and the time that it takes to make."""

import resource

import pandas as pd

from driver import opsmith

from .study import Study, means, with_gain

TRIES = 3


def compile_seconds(study: Study, workload: str, selector: str, point: str) -> float:
    """Give the least processor time of a compile for the point's extension, with the front end's output cached."""
    machine = study.exploration(point) / "machine.toml"

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once() -> float:
        before = spent()
        opsmith("compile", workload, "-m", machine, "--selector", selector, "--jobs", 1, "-o", study.scratch / "a.elf")
        return spent() - before

    return min(once() for _ in range(TRIES))


def run(study: Study) -> None:
    points = study.sweep(plots=["gain-selector"])
    points["extension"] = points["outputs"].map({1: "one result", 2: "two results"})
    rows = points[["workload", "selector", "point"]].itertuples(index=False)
    points["milliseconds"] = [round(1000 * compile_seconds(study, *row), 1) for row in rows]
    study.write("compile-times", points[["workload", "selector", "ports", "milliseconds"]])
    plain = points.query("outputs == 1").assign(extension="no extension", cycles=lambda rows: rows["baseline_cycles"])
    both = pd.concat([plain, points])
    both["setting"] = both["selector"] + " " + both["extension"]
    gains = with_gain(both, "setting", "graph no extension", ["workload"])
    study.show("cycles", means(gains, "gain", "selector", "extension"))
    study.show("time", means(points, "milliseconds", "selector", "extension"), "{:.0f}")
