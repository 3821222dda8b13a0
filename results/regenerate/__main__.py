"""Runs the studies that are named, or all of them, and rewrites their tables and plots."""

import sys

from . import alias, ipsec, reuse, selection, width
from .study import Study

STUDIES = {"ipsec": ipsec.run, "reuse": reuse.run, "selectors": selection.run, "alias": alias.run, "width": width.run}

names = sys.argv[1:] or list(STUDIES)
if unknown := set(names) - set(STUDIES):
    sys.exit(f"There is no study {', '.join(sorted(unknown))}. Choose from {', '.join(STUDIES)}.")
for name in names:
    print(f"Running {name}", file=sys.stderr)
    STUDIES[name](Study(name))
