"""The experiments behind the figures and the lessons, and their recorded runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ovacl.errors import check_choice
from ovacl.experiments.catalogue import SCENARIOS
from ovacl.experiments.comparisons import table
from ovacl.experiments.records import load_records
from ovacl.experiments.settings import Settings
from ovacl.experiments.sweeps import grid
from ovacl.lab import COURSE
from ovacl.paper.published import MEMORIES, SEEDS, TABLE_1, TABLE_2

FIVE = range(5)
PERIODS = [100, 250, 500, 1000, 2500, 5000, 10_000, 10_001, 25_000, "off"]
RATES = [0.0008, 0.002, 0.005, 0.0125, 0.03]
RIDGES = [30, 100, 300, 1000, 3000]
SGD_METHODS = ["er", "mir", "gem", "er-ace", "ova"]
OWN_RATES = {"OvA": 0.0008, "ER-MIR conso": 0.002, "GEM": 0.005}  # where `rates` beats the default
RANDOM_FEATURES = 8000
HUNDRED = {"data": "cifar100", "classes_per_task": 10}
DINOV2 = {"backbone": "vit_small_patch14_dinov2", "image_size": 112}

cifar = partial(grid, data="cifar10", checkpoints=0)


def table1() -> list[Settings]:
    without = grid(data="mnist", t_conso="off", checkpoints=0, seed=range(SEEDS))
    return [run for cell in TABLE_1 for run in cell.runs()] + without


def table2(from_scratch: bool) -> list[Settings]:
    return [run for cell in TABLE_2 if cell.from_scratch == from_scratch for run in cell.runs()]


def scratch() -> list[Settings]:
    """Table 2's rows, and the one that it lacks: OvA conso under the same protocol."""
    return table2(from_scratch=True) + cifar(backbone="none", memory=list(MEMORIES), seed=range(2))


def scratch_rates() -> list[Settings]:
    return cifar(backbone="none", memory=500, lr=[0.03, 0.1], validation=True)


def periods() -> list[Settings]:
    return cifar(t_conso=PERIODS, memory=list(MEMORIES), seed=range(SEEDS), checkpoints=20)


def for_validation(runs: list[Settings]) -> list[Settings]:
    return [replace(run, validation=True) for run in runs]


def with_and_without_consolidation(**axes: object) -> list[Settings]:
    without = cifar(method=SGD_METHODS, t_conso="off", **axes)
    return without + cifar(method=["mir", "ova", "ova-many"], t_conso=2500, **axes)


def rates() -> list[Settings]:
    axes = {"memory": [20, 200, 1000], "seed": range(2)}
    runs = with_and_without_consolidation(lr=RATES, **axes)
    runs += cifar(method="er-ace", lr=[0.08, 0.2, 0.5], **axes)
    runs += cifar(method="gdumb", lr=RATES, **axes)
    return for_validation(runs + cifar(method="iid-online", lr=RATES, seed=range(2)))


def fair() -> list[Settings]:
    axes = {"memory": [10, 20, 50, 200, 500, 1000], "seed": FIVE}
    replay = with_and_without_consolidation(**axes) + cifar(method="gdumb", **axes)
    replay = [replace(run, lr=OWN_RATES.get(run.name)) for run in replay]
    return replay + cifar(method=["slda", "ova-ridge", "ncm"], seed=FIVE)


def candidates(rates: list[float], **stream: Any) -> list[Settings]:
    """The fair table's methods at M = 1000 on other data, each with a range of its one setting."""
    runs = cifar(method=[*SGD_METHODS, "gdumb", "iid-online"], t_conso="off", lr=rates, **stream)
    runs += cifar(method=["er", "mir", "ova", "ova-many"], t_conso=2500, lr=rates, **stream)
    runs += cifar(method=["slda", "ova-ridge", "ncm"], ridge=RIDGES, **stream)
    return for_validation(runs)


def winners(tuning: str) -> list[Settings]:
    """Five seeds on test data of each method's best run in the recorded study `tuning`."""
    runs, best = STUDIES[tuning].runs(), recorded(tuning).groupby("name", sort=False).accuracy
    return [runs[row].but(validation=False, seed=seed) for row in best.idxmax() for seed in FIVE]


def hundred() -> list[Settings]:
    """With a check on why OvA fails there: as many stored images a class as on CIFAR-10."""
    runs = winners("hundred-rates")
    return runs + [run.but(memory=10_000) for run in runs if run.name == "OvA conso"]


def negatives() -> list[Settings]:
    axes = {"method": "ova-many", "lr": 0.0125, "negatives": [1, 10, 50, 200], "weight": [1, 4, 16]}
    return for_validation(cifar(**axes, **HUNDRED) + cifar(**axes))


def many() -> list[Settings]:
    """The one setting in `negatives` that is best over both data sets, on the test data of both."""
    best = recorded("negatives").groupby("name").accuracy.mean().idxmax()
    chosen = [run for run in negatives() if run.name == best]
    return [run.but(validation=False, seed=seed) for run in chosen for seed in FIVE]


def patch_ridges() -> list[Settings]:
    return for_validation(cifar(method="slda", backbone="patches", ridge=[3, 30, 300]))


def patches() -> list[Settings]:
    return cifar(method="slda", backbone="patches", patches=[32, 128, 384], seed=FIVE)


def on_seven_streams(on_cifar: list, on_mnist: list, **axes: Any) -> list[Settings]:
    runs = partial(cifar, t_conso=on_cifar, checkpoints=100, **axes)
    others = runs(memory=50) + runs(**HUNDRED)
    mnist = grid(data="mnist", t_conso=on_mnist, checkpoints=25, **axes)
    return runs(scenario=list(SCENARIOS)) + others + mnist


def tolerances() -> list[Settings]:
    axes = {"tolerance": [0.01, 0.02, 0.04], "validation": True}
    return on_seven_streams(["adaptive"], ["adaptive"], **axes)


def schedules() -> list[Settings]:
    on_cifar = ["adaptive", "auto", 250, 500, 1000, 2500, 5000]
    return on_seven_streams(on_cifar, ["adaptive", "auto", 50, 100, 250, 500, 1000], seed=FIVE)


def ridges() -> list[Settings]:
    plain = cifar(method=["slda", "ova-ridge"], ridge=RIDGES, validation=True)
    wide = {"method": "ova-ridge", "random_features": RANDOM_FEATURES}
    return plain + cifar(**wide, ridge=[100, 300, 1000], validation=True)


def ridge() -> list[Settings]:
    return cifar(method="ova-ridge", random_features=RANDOM_FEATURES, seed=FIVE)


def large_images() -> list[Settings]:
    runs = cifar(method=["ova", "er"], memory=[20, 1000], seed=FIVE)
    runs += cifar(method=["slda", "ova-ridge"], seed=FIVE) + ridge()
    return [replace(run, image_size=128) for run in runs]


@dataclass(frozen=True)
class Study:
    """`minutes` is a rough time to train on two cores."""

    runs: Callable[[], list[Settings]]
    minutes: int


STUDIES = {
    "table1": Study(table1, 2),
    "table2": Study(partial(table2, from_scratch=False), 3),
    "scratch": Study(scratch, 230),
    "scratch-rates": Study(scratch_rates, 7),
    "periods": Study(periods, 8),
    "rates": Study(rates, 6),
    "fair": Study(fair, 5),
    "tolerances": Study(tolerances, 1),
    "schedules": Study(schedules, 5),
    "ridges": Study(ridges, 2),
    "ridge": Study(ridge, 4),
    "large-images": Study(large_images, 17),
    "hundred-rates": Study(partial(candidates, [*RATES[1:], 0.08, 0.2], **HUNDRED), 3),
    "hundred": Study(hundred, 4),
    "negatives": Study(negatives, 1),
    "many": Study(many, 1),
    "dinov2-rates": Study(partial(candidates, [0.0003, 0.002, 0.0125], **DINOV2), 30),
    "dinov2": Study(partial(winners, "dinov2-rates"), 30),
    "patch-ridges": Study(patch_ridges, 1),
    "patches": Study(patches, 10),
}


def records_file(study: str, figures: str | Path) -> Path:
    return Path(figures, "records", f"{study}.jsonl")


def recorded(*studies: str, figures: str | Path | None = None) -> pd.DataFrame:
    """The recorded runs of one or more studies, as `table` lays them out. Nothing is trained.

    Each comes from the folder `figures` if that has it, and else from those that ovacl ships.
    """
    records = []
    for study in studies:
        check_choice("study", study, STUDIES)
        own, shipped = (
            records_file(study, f) for f in (figures or COURSE / "figures", COURSE / "figures")
        )
        records += load_records(own if own.exists() else shipped)
    return table(records)
