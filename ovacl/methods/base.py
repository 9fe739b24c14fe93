"""What every method shares. On its own, `Learner` is fine-tuning: plain SGD on each batch."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ovacl.consolidation import Schedule, consolidate
from ovacl.errors import DivergedError, OvaclError, check_positive
from ovacl.losses import softmax_error
from ovacl.memory import Memory
from ovacl.methods.inputs import checked_images, checked_labels
from ovacl.network import Network, head_scores

# No healthy run comes near this score. Past it ReLUs die, which hides the blow-up from a NaN test.
BLOWN_UP = 1e6


def keep_nothing(memory: Memory, label: int) -> None:
    return None


@dataclass(eq=False, repr=False)
class Learner:
    """Learns from a stream, one batch at a time.

    Args:
        model: any torch module that maps a batch to features; None if the inputs are features.
            Any part of it may be frozen, at any time, with `requires_grad_(False)`.
            The learner adds a linear head for each label as it arrives.
        lr: the SGD rate, for a loss that is summed and divided by the number of stream images.
        memory: where past images are kept.
        schedule: says when to consolidate; None for never.
        consolidate: the pass that the schedule triggers.
        head_scores: from features, weights and biases to a score for each head.
        seed: for the heads' first weights. The model and the memory have their own.
    """

    model: nn.Module | None = None
    _: KW_ONLY
    lr: float = 0.05
    memory: Memory = field(default_factory=lambda: Memory(1, keep_nothing))
    schedule: Schedule | None = None
    consolidate: Callable[["Learner"], None] = consolidate
    head_scores: Callable[[Tensor, Tensor, Tensor], Tensor] = head_scores
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_positive("the learning rate", self.lr)
        if not isinstance(self.model, nn.Module | None):
            raise OvaclError("model must be a torch module, such as mlp(), or None")
        if not isinstance(self.memory, Memory):
            raise OvaclError("memory must be a Memory, such as Memory(500)")
        if not (self.schedule is None or callable(self.schedule)):
            raise OvaclError("schedule must be a function, such as Every(250), or None")
        if self.schedule is not None and self.memory.policy is keep_nothing:
            raise OvaclError("consolidation replays the memory: pass memory=Memory(M) too")
        self.network = Network(self.model, self.seed, self.device)
        self.network.head_scores = self.head_scores
        self.shape: tuple[int, ...] | None = None  # of one input, from the first batch
        self.seen = 0
        self.consolidated_at: list[int] = []

    def observe(self, x: Tensor | ArrayLike, y: Tensor | ArrayLike) -> None:
        """Learn from one batch of the stream. Labels are any integers."""
        x = self._checked(x)
        labels = checked_labels(y, x.shape[0])
        self.network.add_heads(labels, x)
        self.shape = self.shape or tuple(x.shape[1:])
        self.step(x, labels)
        self.memory.add(x, labels)
        self.seen += len(labels)
        if self.schedule is not None and self.schedule(self, x, labels):
            self.consolidate(self)
            self.consolidated_at.append(self.seen)

    def predict(self, x: Tensor | ArrayLike) -> Tensor:
        """The label of the highest-scoring head, for each image."""
        best = self.scores(x).argmax(dim=1).cpu()
        return torch.tensor(self.classes)[best]

    def scores(self, x: Tensor | ArrayLike) -> Tensor:
        """A row for each image and a column for each of `classes`."""
        if not self.classes:
            raise OvaclError("the learner knows no class yet: call observe(x, y) first")
        blocks = self._checked(x).split(250)
        return torch.cat([self._sane(self.network.scores(block)) for block in blocks])

    @property
    def classes(self) -> list[int]:
        """The labels seen so far, in order of arrival."""
        return list(self.network.rows)

    def step(self, x: Tensor, labels: list[int]) -> None:
        """What to do with a stream batch. Each method has its own."""
        self.rehearse(x, labels)

    def rehearse(self, x: Tensor, labels: list[int]) -> None:
        """One step on this batch alone, as consolidation takes it."""
        self.descend(self.gradient(x, labels), len(labels))

    def gradient(
        self,
        x: Tensor,
        labels: Sequence[int],
        error: Callable[[Tensor, Tensor], Tensor] = softmax_error,
    ) -> list[Tensor]:
        """The gradient of the loss summed over the batch, from `error(scores, targets)`."""
        targets = self.network.one_hot(labels)
        return self.network.gradient(x, lambda scores: error(self._sane(scores), targets))

    def descend(self, gradient: Sequence[Tensor], batch_size: int = 1) -> None:
        """One SGD step along `gradient / batch_size`."""
        self.network.descend(gradient, self.lr / batch_size)

    def stored_bytes(self) -> int:
        """What is kept beside the model in order to go on learning."""
        return sum(image.nbytes for image in self.memory.images)

    def state_dict(self) -> dict[str, Any]:
        """All that has been learned, as a copy made of tensors and plain values."""
        return deepcopy(self._state())

    def _state(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "memory": self.memory.state_dict(),
            "shape": self.shape,
            "consolidated_at": self.consolidated_at,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict` of a learner that was built with the same arguments."""
        self.network.load_state_dict(state["network"])
        self.memory.load_state_dict(state["memory"])
        self.memory.images = [image.to(self.device) for image in self.memory.images]
        self.shape, self.consolidated_at = state["shape"], list(state["consolidated_at"])
        self.seen = self.memory.seen

    def _checked(self, x: Tensor | ArrayLike) -> Tensor:
        x = checked_images(x, self.shape)
        if x.device != self.network.device:
            x = x.to(self.network.device)
        if self.shape is None:
            try:
                self.network.features(x)
            except (RuntimeError, ValueError, AttributeError) as error:
                cause = str(error).splitlines()[0]
                raise OvaclError(f"the model cannot take shape {tuple(x.shape)}: {cause}") from None
        return x

    def _sane(self, scores: Tensor) -> Tensor:
        if not scores.max().item() < BLOWN_UP:  # NaN fails this too
            raise DivergedError(f"training diverged at learning rate {self.lr:g}; try a lower one")
        return scores
