"""Panels on small situations: a memory filling up, two gradients, points in a plane."""

from collections.abc import Callable
from math import cos, radians, sin
from typing import Any

import torch
from torch import Tensor

from ovacl import plots
from ovacl.consolidation import Every
from ovacl.data.loading import load
from ovacl.data.streams import make_stream, split_classes
from ovacl.data.toys import blobs
from ovacl.memory import Memory, Policy, class_balanced, reservoir
from ovacl.methods.er import ER
from ovacl.methods.gem import project, violates
from ovacl.methods.ova import OneVsAll
from ovacl.training import train
from ovacl.widgets.panel import Panel, Progress, View, menu, slider


def memory(
    data: str = "mnist-5k", reservoir: Policy = reservoir, class_balanced: Policy = class_balanced
) -> Panel:
    """Both policies on one stream, whose first task is `ratio` times as long as the others."""
    images = load(data, "none")

    def view(progress: Progress, capacity: int, ratio: int, seed: int) -> View:
        tasks, shares = split_classes(images.labels[:10], 2), [1] + [1 / ratio] * 4
        stream = make_stream(images, tasks, images_per_class=400, shares=shares, seed=seed)
        policies = {"reservoir": reservoir, "class-balanced": class_balanced}
        kept = {name: Memory(capacity, policy, seed) for name, policy in policies.items()}
        for x, y in stream:
            for one in kept.values():
                one.add(x, y.tolist())
        classes = " and ".join(f"{len(set(m.labels))} in the {name}" for name, m in kept.items())
        text = f"Task lengths: {stream.task_lengths}.\nClasses with an image: {classes} memory."
        return text, [plots.memories(kept, f"{images.title}, M = {capacity}")]

    return Panel(
        view,
        capacity=slider("M", [5, 10, 20, 50, 100, 200], 50),
        ratio=slider("imbalance", {f"{r} : 1": r for r in (1, 2, 5, 10, 20, 50)}, 10),
        seed=slider("seed", range(10), 0),
    )


def cone(
    violates: Callable[[Tensor, Tensor], bool] = violates,
    project: Callable[[Tensor, Tensor, float], Tensor] = project,
) -> Panel:
    """GEM's projection on gradients of length 1 in the plane."""

    def view(progress: Progress, margin: float, **angles: int) -> View:
        vectors = torch.tensor([[cos(radians(a)), sin(radians(a))] for a in angles.values()])
        gradient, past = vectors[0], vectors[1:]
        conflict = violates(gradient, past)
        used = project(gradient, past, margin) if conflict else gradient
        before, after = (", ".join(f"{p:+.2f}" for p in past @ g) for g in (gradient, used))
        verdict = (
            f"Conflict: after the projection they are {after}." if conflict else "No conflict."
        )
        return f"G1·g and G2·g are {before}.\n{verdict}", [plots.cone(gradient, past, used)]

    degrees = {f"{angle}°": angle for angle in range(0, 360, 5)}
    return Panel(
        view,
        gradient=slider("g", degrees, 170),
        margin=slider("margin", [0.0, 0.25, 0.5, 1.0], 0.0),
        first=slider("past task G1", degrees, 20),
        second=slider("past task G2", degrees, 85),
    )


def boundaries(**parts: Any) -> Panel:
    """Softmax replay beside one-vs-all on points in the plane. `parts` go to `OneVsAll`."""

    def view(progress: Progress, tasks: int, t_conso: int, capacity: int, seed: int) -> View:
        data = blobs(seed)
        stream = make_stream(data, seed=seed).only(stop=tasks)
        schedule = Every(t_conso) if t_conso else None
        balanced = Memory(capacity, class_balanced, seed)
        learners = {
            "softmax (ER)": ER(lr=0.3, memory=Memory(capacity, seed=seed)),
            "one-vs-all": OneVsAll(lr=0.3, memory=balanced, schedule=schedule, **parts),
        }
        for learner in learners.values():
            train(learner, stream, checkpoints=0)
        ova = learners["one-vs-all"]
        claimed = (ova.scores(data.test_x)[:, ova.classes.index(0)] > 0).float()
        shares = ", ".join(
            f"{claimed[data.test_y == c].mean():.0%} of class {c}" for c in range(2 * tasks)
        )
        title = f"{data.title}, after task {tasks}"
        picture = plots.boundaries(learners, data.test_x, data.test_y, title)
        return f"One-vs-all's head 0 says yes to {shares}.", [picture]

    return Panel(
        view,
        tasks=slider("tasks seen", [1, 2, 3], 2),
        t_conso=menu("consolidation", {"off (see lesson 7)": 0, "every 50 points": 50}, 0),
        capacity=slider("M", [6, 20, 60, 200], 60),
        seed=slider("seed", range(10), 0),
    )
