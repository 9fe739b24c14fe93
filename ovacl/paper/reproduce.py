"""`ovacl reproduce`: train a study into its record file, and draw `figures/` from those files."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ovacl import plots, tables
from ovacl.experiments.records import Record, save_records
from ovacl.experiments.sweeps import sweep
from ovacl.ownership import Manifest, replacing
from ovacl.paper.published import TABLE_1, TABLE_2
from ovacl.paper.studies import STUDIES, recorded, records_file


def compact(record: Record) -> Record:
    """As a study keeps it: slim, and with five decimals of each head's norm and mean."""
    norms, means = ([round(v, 5) for v in vs] for vs in (record.head_norms, record.head_means))
    return replace(record.slim(), head_norms=norms, head_means=means)


def retrain_study(study: str, figures: Path, jobs: int = -1) -> None:
    file = records_file(study, figures)
    Manifest(file.parent, "figures/records").check_replaceable([file.name])  # before the wait
    records = sweep(STUDIES[study].runs(), jobs)
    with replacing(file.parent, "figures/records") as scratch:
        save_records(map(compact, records), scratch / file.name)


def redraw(figures: Path) -> list[Path]:
    """Write every table and figure, and return the files. Needs no data and trains nothing."""
    read = partial(recorded, figures=figures)
    mnist, cifar, periods = read("table1"), read("table2", "scratch"), read("periods")
    fair, schedules = read("fair", "ridge"), read("schedules")
    extensions = read("fair", "ridge", "large-images")
    unaided = read("scratch", "patches").query("method != 'gem'")
    texts = {
        "table1": tables.beside_paper(TABLE_1, mnist),
        "table2": tables.beside_paper(TABLE_2, cifar),
        "periods": tables.summary(periods, ["memory", "t_conso"]),
        "extension_fair": tables.by_memory(fair),
        "extension_storage": tables.with_storage(
            extensions[~extensions.memory.isin([20, 50, 200, 500])]
        ),
        "extension_no_pretraining": tables.with_storage(unaided),
        "extension_hundred": tables.with_storage(read("hundred", "many")),
        "extension_negatives": tables.summary(read("negatives"), ["data", "name"], ["accuracy"]),
        "extension_dinov2": tables.with_storage(read("dinov2")),
        "extension_schedules": tables.adaptive_against_fixed(schedules),
    }
    pictures = {
        "table1": plots.against_paper(TABLE_1, mnist, "Table 1: Split MNIST"),
        "table2": plots.against_paper(TABLE_2, cifar, "Table 2: Split CIFAR-10"),
        "figure1": plots.figure_1(read("table2")),
        "periods": plots.period_curves(periods),
        "stability_plasticity": plots.stability_plasticity(periods),
        "recency_bias": plots.recency_bias(fair),
        "extension_fair": plots.fair_comparison(fair),
        "extension_no_pretraining": plots.without_pretraining(unaided),
        "extension_schedules": plots.schedule_curves(schedules),
    }
    with replacing(figures, "figures") as scratch:
        for name, rows in texts.items():
            for suffix, text in as_texts(rows).items():
                (scratch / f"{name}.{suffix}").write_text(text, encoding="utf-8")
        for name, picture in pictures.items():
            for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
                picture.savefig(scratch / f"{name}.{suffix}", dpi=170, metadata=metadata)
        return [figures / file.name for file in sorted(scratch.iterdir())]


def as_texts(rows: pd.DataFrame) -> dict[str, str]:
    note = (
        "Accuracy in percent and forgetting in points; our ± is one standard deviation over seeds."
    )
    return {
        "md": f"{rows.to_markdown(index=False, disable_numparse=True)}\n\n{note}\n",
        "csv": rows.to_csv(index=False, lineterminator="\n"),
        "tex": f"% {note}\n{rows.astype(str).to_latex(index=False, escape=True)}".replace(
            "±", r"$\pm$"
        ),
    }
