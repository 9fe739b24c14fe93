"""The paper's two tables, as data: the settings of each cell, and the values it publishes.

*Apprentissage continu en ligne de classificateurs un contre tous*, HAL hal-03842399, 2022.
"""

from dataclasses import dataclass, replace
from typing import Any

from ovacl.experiments.settings import Settings

SEEDS = 15
SCRATCH_SEEDS = {"er-apart": 3, "mir-apart": 1, "gem": 1}  # fewer, the longer that a run takes
MEMORIES = (200, 500, 1000)

Published = tuple[float, float]  # a mean in percent, and its ±


@dataclass(frozen=True)
class Cell:
    """One setting in a table. The paper prints no forgetting for the iid rows."""

    row: str
    settings: Settings
    accuracy: Published
    forgetting: Published | None = None

    @property
    def from_scratch(self) -> bool:
        return self.settings.data == "cifar10" and self.settings.backbone == "none"

    def runs(self) -> list[Settings]:
        seeds = SCRATCH_SEEDS[self.settings.method_name] if self.from_scratch else SEEDS
        return [replace(self.settings, seed=seed) for seed in range(seeds)]


def mnist(method: str) -> Settings:
    return Settings("mnist", method, checkpoints=0)


def cifar(method: str, **settings: Any) -> Settings:
    return Settings("cifar10", method, checkpoints=0, **settings)


def by_memory(
    row: str, settings: Settings, accuracy: list[Published], forgetting: list[Published]
) -> list[Cell]:
    cells = zip(MEMORIES, accuracy, forgetting, strict=True)
    return [Cell(row, replace(settings, memory=memory), a, f) for memory, a, f in cells]


TABLE_1 = [
    Cell("iid online", mnist("iid-online"), (89.6, 1.1)),
    Cell("iid offline", mnist("iid-offline"), (95.0, 0.2)),
    Cell("GEM", mnist("gem"), (86.3, 1.4), (11.2, 1.2)),
    Cell("ER", mnist("er"), (82.1, 1.5), (15.0, 2.1)),
    Cell("ER-MIR", mnist("mir"), (87.6, 0.7), (7.0, 0.9)),
    Cell("OvA conso", mnist("ova"), (87.6, 0.8), (7.3, 1.9)),
]

# The rates on frozen features are ours, as the paper states none: see docs/reproduction.md.
TABLE_2 = [
    *by_memory(
        "GEM",
        cifar("gem", backbone="none"),
        [(16.8, 1.1), (17.1, 1.0), (17.5, 1.6)],
        [(73.5, 1.7), (70.7, 4.5), (71.7, 1.3)],
    ),
    *by_memory(
        "ER",
        cifar("er-apart", backbone="none"),
        [(27.5, 1.2), (33.1, 1.7), (41.3, 1.9)],
        [(50.5, 2.4), (35.4, 2.0), (23.3, 2.9)],
    ),
    *by_memory(
        "ER-MIR",
        cifar("mir-apart", backbone="none"),
        [(29.8, 1.1), (40.0, 1.1), (47.6, 1.1)],
        [(50.2, 2.0), (30.2, 2.3), (17.4, 2.1)],
    ),
    Cell("iid online", cifar("iid-online", lr=0.04), (60.1, 0.8)),
    Cell("iid offline", cifar("iid-offline", lr=0.02), (63.7, 0.8)),
    *by_memory(
        "ER-MIR conso",
        cifar("mir", t_conso=2500, lr=0.1),
        [(43.5, 0.1), (49.1, 0.1), (53.1, 0.1)],
        [(50.6, 0.2), (39.8, 0.2), (33.4, 0.2)],
    ),
    *by_memory(
        "OvA",
        cifar("ova", t_conso="off"),
        [(47.1, 1.5), (46.1, 2.3), (46.1, 2.1)],
        [(11.2, 1.9), (8.9, 1.8), (9.1, 2.2)],
    ),
    *by_memory(
        "OvA conso",
        cifar("ova", t_conso=2500),
        [(55.8, 0.8), (57.4, 0.6), (58.7, 0.5)],
        [(32.0, 3.8), (19.8, 2.2), (22.6, 3.4)],
    ),
]
