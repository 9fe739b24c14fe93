"""Tables of recorded runs, as text that can go to Markdown, CSV or LaTeX."""

from collections.abc import Sequence

import pandas as pd

from ovacl.experiments.comparisons import by_memory as by_memory
from ovacl.experiments.comparisons import spread
from ovacl.experiments.comparisons import summary as summary
from ovacl.paper.published import Cell

CLOSE = 2  # points of accuracy within which a cell counts as reproduced
CLOSE_FROM_SCRATCH = 3  # those cells have fewer seeds


def runs_of(cell: Cell, runs: pd.DataFrame) -> pd.DataFrame:
    """The rows of `runs` that have this cell's settings."""
    settings = cell.settings.resolved()
    for name in ("data", "method", "backbone", "memory", "t_conso", "lr"):
        if (value := getattr(settings, name)) is not None:
            runs = runs[runs[name] == value]
    return runs


def features_of(cell: Cell) -> str:
    if cell.settings.data == "mnist":
        return "MLP"
    return "from scratch" if cell.from_scratch else "frozen"


def beside_paper(cells: Sequence[Cell], runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell: our mean ± standard deviation and seed count, and the published ones."""
    rows = []
    for cell in cells:
        ours = runs_of(cell, runs)
        row = {
            "features": features_of(cell),
            "method": cell.row,
            "M": cell.settings.resolved().memory or "any",
        }
        row["seeds"] = len(ours)
        for measure in ("accuracy", "forgetting"):
            published = getattr(cell, measure)
            measured = spread(ours[measure].tolist()) if len(ours) else "not run"
            row[measure] = measured if published else "-"
            row[f"published {measure}"] = "{} ± {}".format(*published) if published else "-"
        gap = ours.accuracy.mean() - cell.accuracy[0]
        close = CLOSE_FROM_SCRATCH if cell.from_scratch else CLOSE
        outside = " (outside)" if abs(gap) > close else ""
        row["accuracy gap"] = f"{gap:+.1f}{outside}" if len(ours) else "-"
        versions = sorted({record.versions["ovacl"] for record in ours.record})
        rows.append(row | {"made by": ", ".join(versions)})
    return pd.DataFrame(rows)


def with_storage(runs: pd.DataFrame) -> pd.DataFrame:
    """Accuracy beside what each method keeps in order to go on learning, and the time it takes.

    The minutes are of one core, for one run with its tests, and without a pretrained backbone's.
    """
    runs = runs.assign(
        features=[record.data for record in runs.record],
        M=[f"{memory:.0f}" if memory > 0 else "-" for memory in runs.memory.astype(float)],
        rate=[f"{rate:g}" if rate > 0 else "-" for rate in runs.lr.astype(float)],
        minutes=runs.run_seconds.astype(float) / 60,
    )
    groups = runs.groupby(["features", "name", "M", "rate"], sort=False)
    rows = groups.agg(
        seeds=("seed", "size"),
        accuracy=("accuracy", spread),
        forgetting=("forgetting", spread),
        MB=("stored_bytes", lambda sizes: f"{sizes.mean() / 1e6:.2f}"),
        minutes=("minutes", lambda times: f"{times.mean():.2f}" if times.notna().any() else "-"),
    )
    return rows.reset_index().rename(columns={"name": "method", "MB": "stored (MB)"})


def stream_name(runs: pd.DataFrame) -> pd.Series:
    return runs.data + ", " + runs.scenario + ", M = " + runs.memory.astype(int).astype(str)


def adaptive_against_fixed(runs: pd.DataFrame) -> pd.DataFrame:
    """For each stream, the adaptive schedule beside the fixed period with the best anytime
    accuracy there, and at the end beside `auto`, which makes 20 even passes.
    """
    rows = []
    for stream, group in runs.groupby(stream_name(runs), sort=False):
        means = group.groupby("t_conso", sort=False).anytime_accuracy.mean()
        best = means.drop(["adaptive", "auto"], errors="ignore").idxmax()
        fixed, own, even = (group[group.t_conso == t] for t in (best, "adaptive", "auto"))
        row = {"stream": stream, "seeds": len(own), "best period": best}
        for name, some in (("fixed", fixed), ("adaptive", own)):
            row[f"{name}: anytime accuracy"] = spread(some.anytime_accuracy)
            row[f"{name}: passes"] = f"{some.consolidations.mean():.1f}"
        row["gap"] = f"{means['adaptive'] - means[best]:+.2f}"
        row["20 passes: final"], row["adaptive: final"] = (
            spread(even.accuracy),
            spread(own.accuracy),
        )
        row["stored (MB)"] = f"{own.stored_bytes.mean() / 1e6:.2f}"
        rows.append(row | {"minutes": f"{own.run_seconds.mean() / 60:.2f}"})
    return pd.DataFrame(rows)
