"""Blowfish in IPsec: plain software, a coprocessor designed by hand, and extensions that the search finds."""

import re
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from .study import RESULTS, Study, means, read_json

SIZES = [64, 128, 256, 512, 1024, 1536]
PACKETS = 32
#: Each task, with the names of its functions. The rest is framing and copying.
TASKS = {
    "lookups": "lookup_",
    "Blowfish": "cipher_|blowfish_|..crypt_block",
    "key load": "load_",
    "HMAC": "hmac_|sha1_",
}
OTHER = "framing"


@dataclass
class Design:
    name: str
    workload: Path
    machine: str | Path
    gates: int
    energy_nj: float


def designs(study: Study) -> list[Design]:
    def ends(plan: str, point: str, workload: str, name: str, base: str, machine: str | Path) -> list[Design]:
        folder = study.exploration(point, plan)
        result = read_json(folder / "result.json")
        energy = [result["workloads"][0][end]["estimated_energy_nj"] for end in ["before", "after"]]
        sources, gates = study.folder / workload, result["base_area_gates"]
        return [
            Design(base, sources, machine, gates, energy[0]),
            Design(name, sources, folder / "machine.toml", gates + result["area_gates"], energy[1]),
        ]

    points = study.sweep(tables=["programs", "instructions"])
    narrow, wide = points.query("inputs == 2 and not memory").iloc[0], points.query("inputs == 4 and memory").iloc[0]
    return [
        *ends("plan", narrow["point"], "software", "automatic 2,1", "software", "rv32im"),
        ends("plan", wide["point"], "software", "automatic 4,2 with memory", "software", "rv32im")[1],
        *ends(
            "hand",
            study.sweep("hand", tables=["instructions"])["point"].iloc[0],
            "hand",
            "hand and automatic 2,1",
            "hand",
            study.folder / "hand" / "machine.toml",
        ),
    ]


def task_of(function: str) -> str:
    return next((task for task, names in TASKS.items() if re.match(names, function)), OTHER)


def by_task(study: Study, all_designs: list[Design]) -> pd.DataFrame:
    """Give the cycles of a packet's round trip, by design, size, burst and task. Size 0 is the mix."""
    rows = []
    for size, burst in [(size, burst) for size in [0, *SIZES] for burst in [8, 1]]:
        runs = [study.stats(design.workload, "-m", design.machine, "--", size, burst) for design in all_designs]
        if len({output for output, _ in runs}) != 1:
            raise RuntimeError(f"the designs send different packets of {size} bytes")
        for design, (_, stats) in zip(all_designs, runs, strict=True):
            rows += [
                (design.name, size, burst, task_of(it["name"]), it["cycles"] / PACKETS) for it in stats["functions"]
            ]
    keys = ["design", "bytes", "burst", "task"]
    return pd.DataFrame(rows, columns=[*keys, "cycles"]).groupby(keys, sort=False, as_index=False).sum()


def plot(study: Study, tasks: pd.DataFrame) -> None:
    names = tasks["design"].unique()
    figure, axes = plt.subplots(1, len(names), figsize=(14, 4), sharey=True, layout="constrained")
    for name, axis in zip(names, axes, strict=True):
        table = tasks[tasks["design"] == name].pivot(index="bytes", columns="task", values="cycles")
        table = table.reindex(columns=[*TASKS, OTHER]).fillna(0)
        table.div(table.index, axis="index").plot.bar(
            ax=axis, stacked=True, title=name, legend=name == names[-1], rot=0
        )
    axes[0].set_ylabel("cycles a byte, out and back")
    study.save("tasks", figure)


def reuse(study: Study) -> None:
    points = study.read("points")
    points["automatic"] = points["ports"] + points["memory"].map({False: "", True: " with memory"})
    programs = study.read("programs").query("role == 'holdout'").merge(points[["point", "automatic"]])
    table = means(programs, "speedup", "program", "automatic")
    hand, aes = study.folder / "hand", RESULTS.parent / "workloads" / "aes"

    def speedup(program: str, *arguments: str | Path) -> float:
        (expected, before), (output, after) = study.stats(program), study.stats(*arguments)
        if output != expected:
            raise RuntimeError(f"{program} prints something else on the coprocessor")
        return float(before["cycles"] / after["cycles"])

    table["hand"] = [speedup(program, program, "-m", hand / "machine.toml") for program in table.index]
    study.show("reuse", table)
    rewritten = {
        "blowfish": speedup(
            "blowfish", hand / "blowfish.c", aes.parent / "blowfish" / "main.c", "-m", hand / "machine.toml"
        ),
        "aes": speedup("aes", hand / "aes.c", aes / "main.c", "-m", hand / "with-aes.toml"),
    }
    study.show("rewritten", pd.Series(rewritten, name="speedup").rename_axis("program").to_frame())


def run(study: Study) -> None:
    all_designs = designs(study)
    tasks = by_task(study, all_designs)
    study.write("tasks", tasks)
    plot(study, tasks.query("bytes > 0 and burst == 8"))
    totals = tasks.groupby(["burst", "design", "bytes"], sort=False)["cycles"].sum().unstack("bytes", sort=False)
    mix = totals.loc[8][0]
    rows = [
        (it.name, round(mix[it.name]), mix.iloc[0] / mix[it.name], it.gates, it.energy_nj / 1000 / PACKETS)
        for it in all_designs
    ]
    columns = ["design", "cycles a packet", "speedup", "gates", "microjoules a packet"]
    study.show("designs", pd.DataFrame(rows, columns=columns).set_index("design"))
    software = tasks.query("design == 'software' and bytes > 0 and burst == 8")
    study.show("tasks", software.pivot(index="bytes", columns="task", values="cycles").round().astype(int))
    speedups = totals.rdiv(totals.iloc[0])
    study.show("sizes", speedups[SIZES].query("design != 'software' and (burst == 8 or design.str.startswith('hand'))"))
    reuse(study)
