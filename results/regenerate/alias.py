"""What alias analysis gains, and through which pass or mechanism."""

import numpy as np

from .study import Study, means, with_gain

#: The programs that were written around the loop patterns of the published Elbrus study.
PATTERNS = ["accumulate", "quantum", "spring", "stencil", "list"]


def run(study: Study) -> None:
    points = study.sweep(plots=["gain-alias", "gain-alias-by-workload"])
    points["build"] = np.where(points["whole_program"], "whole program", "per module")
    points["programs"] = np.where(points["workload"].isin(PATTERNS), "five patterns", "twelve kernels")
    gains = with_gain(points, "alias", "none", ["workload", "machine", "build"]).query("alias != 'none'")
    study.show("width", means(gains.query("build == 'per module'"), "gain", ["programs", "machine"], "alias"))
    wide = gains.query("machine == 'elbrus-like'")
    study.show("build", means(wide, "gain", ["programs", "build"], "alias"))
    study.show("programs", means(wide.query("workload in @PATTERNS and alias == 'type'"), "gain", "workload", "build"))

    clients = study.sweep("clients").fillna({"disable_pass": "nothing"}).rename(columns={"disable_pass": "turned off"})
    gains = with_gain(clients, "alias", "none", ["workload", "turned off"]).query("alias == 'field'")
    table = means(gains, "gain", "turned off", "workload")
    logarithms = table.apply(np.log).mean(axis="columns")
    study.show("clients", table.assign(mean=np.exp(logarithms), share=1 - logarithms / logarithms.iloc[0]))

    gains = with_gain(study.sweep("mechanisms"), "machine", "plain", ["workload", "alias"]).query("machine != 'plain'")
    study.show("mechanisms", means(gains, "gain", ["alias", "machine"], "workload"))
