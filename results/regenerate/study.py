"""One study's folder: its plans, the tables and plots that it keeps, and its page."""

import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from driver import opsmith

RESULTS = Path(__file__).parent.parent


class Study:
    def __init__(self, name: str) -> None:
        self.folder = RESULTS / name
        #: Whole sweeps stay here, so that a second run repeats only what has changed.
        self.scratch = RESULTS.parent / "target" / "studies" / name

    def sweep(self, plan: str = "plan", tables: Iterable[str] = (), plots: Iterable[str] = ()) -> pd.DataFrame:
        """Run a plan and give its points. Keep them, with those of its other tables and plots that are named."""
        out = self.scratch / plan
        opsmith("sweep", self.folder / f"{plan}.toml", "-o", out)
        prefix = "" if plan == "plan" else f"{plan}-"
        for table in ["points", *tables]:
            shutil.copy(out / f"{table}.csv", self.folder / f"{prefix}{table}.csv")
        for plot in plots:
            shutil.copy(out / "plots" / f"{plot}.svg", self.folder / f"{prefix}{plot}.svg")
        return self.read(f"{prefix}points")

    def read(self, table: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{table}.csv", keep_default_na=False, na_values=[""])

    def write(self, table: str, rows: pd.DataFrame) -> None:
        rows.to_csv(self.folder / f"{table}.csv", index=False)

    def save(self, plot: str, figure: Figure) -> None:
        """Keep `figure`, as the same bytes whenever it shows the same."""
        with rc_context({"svg.hashsalt": "opsmith", "svg.fonttype": "none"}):
            figure.savefig(self.folder / f"{plot}.svg", metadata={"Date": None, "Creator": None})

    def exploration(self, point: str, plan: str = "plan") -> Path:
        """Give a folder with the `machine.toml` and the `result.json` of one point."""
        opsmith("report", self.scratch / plan / "points" / f"{point}.json", "-o", self.scratch / point)
        return self.scratch / point

    def stats(self, *arguments: str | int | Path) -> tuple[str, dict[str, Any]]:
        """Give the output and the statistics of one `opsmith run`."""
        file = self.scratch / "stats.json"
        return opsmith("run", "--stats", file, *arguments), read_json(file)

    def show(self, name: str, table: pd.DataFrame, number: str = "{:.2f}") -> None:
        """Put `table` on the page, after the comment that names it."""
        table = table.reset_index()

        def cell(value: object) -> str:
            return (
                f"{value:,}"
                if isinstance(value, int)
                else number.format(value)
                if isinstance(value, float)
                else str(value)
            )

        rows = [list(map(str, table.columns)), ["---"] * table.shape[1]]
        rows += [list(map(cell, row)) for row in table.itertuples(index=False)]
        text = f"<!-- {name} -->\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
        page = self.folder / "README.md"
        changed, count = re.subn(rf"<!-- {name} -->\n(\|.*\n)*", lambda _: text, page.read_text(encoding="utf-8"))
        if count != 1:
            raise RuntimeError(f"{page} must hold the line <!-- {name} --> once")
        page.write_text(changed, encoding="utf-8")


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_text(encoding="utf-8")))


def means(rows: pd.DataFrame, values: str, index: str | list[str], columns: str | list[str]) -> pd.DataFrame:
    """Give the geometric means of `values`, in the order of the plan."""
    return rows.pivot_table(values=values, index=index, columns=columns, aggfunc=geometric_mean, sort=False)


def with_gain(points: pd.DataFrame, axis: str, first: str, others: list[str]) -> pd.DataFrame:
    """Add each point's `gain` over the one that differs from it only in having `first` on `axis`."""
    reference = points[points[axis] == first][[*others, "cycles"]]
    joined = points.merge(reference, on=others, suffixes=("", "_first"), validate="many_to_one")
    return joined.assign(gain=joined["cycles_first"] / joined["cycles"])
