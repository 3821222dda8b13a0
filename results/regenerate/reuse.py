"""What an extension gains on programs that it was not found for, by the size of its instructions."""

from statistics import geometric_mean

from .study import Study


def run(study: Study) -> None:
    points = study.sweep(tables=["programs", "instructions"], plots=["speedup-ports", "speedup-max-area"])
    sizes = study.read("instructions").groupby("point")["operations"].mean()
    points = points.join(sizes, on="point")
    columns = {
        "operations an instruction": ("operations", "mean"),
        "gates": ("area_gates", lambda gates: int(gates.mean())),
        "searched": ("speedup", geometric_mean),
        "held out": ("holdout_speedup", geometric_mean),
    }
    for name, axes in [("size", ["ports", "max_area"]), ("count", ["max_instructions"]), ("set", ["workload"])]:
        study.show(name, points.groupby(axes, sort=False).agg(**columns))
