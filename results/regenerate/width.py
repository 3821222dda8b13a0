"""Where area is better spent: on slots, or on an extension."""

from statistics import geometric_mean

import pandas as pd

from .study import Study, with_gain


def run(study: Study) -> None:
    points = study.sweep(plots=["pareto", "gain-machine"])
    points["extension"] = points["ports"] + ", up to " + points["max_area"].map("{:,} gates".format)
    bare = points.drop_duplicates(["workload", "machine"]).assign(
        extension="none",
        cycles=lambda rows: rows["baseline_cycles"],
        total_area_gates=lambda rows: rows["base_area_gates"],
    )
    both = pd.concat([bare, points])
    both["design"] = both["machine"] + " " + both["extension"]
    designs = with_gain(both, "design", "rv32im none", ["workload"]).groupby(["machine", "extension"], sort=False)
    table = designs.agg(gates=("total_area_gates", lambda gates: int(gates.mean())), speed=("gain", geometric_mean))
    study.show("bare", table.query("extension == 'none'").droplevel("extension"))
    table = table.sort_values("gates")
    study.show("front", table[table["speed"] > table["speed"].cummax().shift(fill_value=0)])
