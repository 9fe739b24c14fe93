"""A feature extractor f(x) under one linear head for each class seen so far."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ovacl.errors import OvaclError

MAX_CLASSES = 5000


def usable(device: str) -> torch.device:
    if torch.device(device).type == "cuda" and not torch.cuda.is_available():
        raise OvaclError("torch sees no CUDA device here; use device cpu")
    return torch.device(device)


def head_scores(features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The score w_c · f(x) + b_c of every image under every head."""
    return nn.functional.linear(features, weight, bias)


class Network:
    """`body` is any torch module, or None when the inputs are features already."""

    def __init__(self, body: nn.Module | None, seed: int = 0, device: str = "cpu") -> None:
        self.seed = seed
        self.device = usable(device)
        self.body = nn.Identity() if body is None else body.to(self.device, torch.float32)
        self.head_scores: Callable[[Tensor, Tensor, Tensor], Tensor] = head_scores
        self.rows: dict[int, int] = {}  # label -> its head, in order of arrival
        self.weight = self.bias = torch.zeros(0, device=device)
        self._identity: np.ndarray = np.zeros(0)
        self._body_parameters = list(self.body.parameters())

    @property
    def trainable(self) -> list[nn.Parameter]:
        """The body's parameters that are not frozen just now."""
        return [p for p in self._body_parameters if p.requires_grad]

    def add_heads(self, labels: Sequence[int], x: Tensor) -> None:
        """Give each new label a head: zero on fixed features, else drawn as `nn.Linear` draws."""
        if self.rows.keys() >= set(labels):
            return
        new = [label for label in dict.fromkeys(labels) if label not in self.rows]
        if len(self.rows) + len(new) > MAX_CLASSES:
            raise OvaclError(f"a learner holds at most {MAX_CLASSES} classes")
        width = self.weight.shape[1] if self.rows else self.features(x).shape[1]
        draws = np.zeros((len(new), width))
        if self.trainable:  # zero weights would send no error back to the body
            draws = np.random.default_rng([self.seed, len(self.rows)]).uniform(-1, 1, draws.shape)
        self.weight = torch.cat([self.weight, self.weight.new_tensor(draws / width**0.5)])
        self.bias = torch.cat([self.bias, self.bias.new_zeros(len(new))])
        self.rows |= {label: row for row, label in enumerate(new, start=len(self.rows))}

    def one_hot(self, labels: Sequence[int]) -> Tensor:
        """A row for each label, with a 1 in the column of its head."""
        if len(self._identity) != len(self.rows):
            self._identity = np.eye(len(self.rows), dtype=np.float32)
        rows = self._identity.take([self.rows[label] for label in labels], axis=0)
        return torch.from_numpy(rows) if self.weight.is_cpu else self.weight.new_tensor(rows)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Evaluation mode inside the block. Each module then gets its own mode back."""
        learning = [module for module in self.body.modules() if module.training]
        try:
            for module in learning:
                module.training = False
            yield
        finally:
            for module in learning:
                module.training = True

    def features(self, x: Tensor) -> Tensor:
        """f(x), in such a way that nothing in the body moves."""
        if type(self.body) is nn.Identity:
            return x if x.ndim == 2 else x.flatten(1)
        with self.evaluating(), torch.no_grad():
            return self.body(x).flatten(1)

    def scores(self, x: Tensor) -> Tensor:
        return self.head_scores(self.features(x), self.weight, self.bias)

    def parameters(self) -> list[Tensor]:
        return [self.weight, self.bias, *self.trainable]

    def gradient(self, x: Tensor, error_from: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """The gradient of a loss summed over `x`, given the error that it makes of the scores."""
        if not self.trainable:  # a wholly frozen body keeps its BatchNorm statistics too
            return self._head_gradient(self.features(x), error_from)[0]
        with torch.enable_grad(), self.evaluating() if len(x) == 1 else nullcontext():
            output = self.body(x).flatten(1)  # BatchNorm cannot train on one image
        heads, error = self._head_gradient(output.detach(), error_from)
        # The chain rule: autograd takes the error on through the body.
        body = torch.autograd.grad(
            output, self.trainable, error @ self.weight, materialize_grads=True
        )
        return [*heads, *body]

    def _head_gradient(
        self, features: Tensor, error_from: Callable[[Tensor], Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        error = error_from(self.head_scores(features, self.weight, self.bias))
        return [error.t().mm(features), error.sum(0)], error

    def descend(self, gradient: Sequence[Tensor], rate: float) -> None:
        """Plain SGD. With no momentum or decay, a zero gradient leaves a head as it is."""
        if len(gradient) != 2 + len(self.trainable):
            raise OvaclError("a gradient has a tensor for each parameter; + on two joins them")
        self.weight.sub_(gradient[0], alpha=rate)
        self.bias.sub_(gradient[1], alpha=rate)
        for position, parameter in enumerate(self.trainable, start=2):
            parameter.data.sub_(gradient[position], alpha=rate)

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo whatever is learned inside the block, BatchNorm's statistics included."""
        tensors = self.parameters() + list(self.body.buffers())
        saved = [tensor.detach().clone() for tensor in tensors]
        try:
            yield
        finally:
            for tensor, value in zip(tensors, saved, strict=True):
                tensor.data.copy_(value)

    def state_dict(self) -> dict[str, Any]:
        body = self.body.state_dict()
        return {"labels": list(self.rows), "weight": self.weight, "bias": self.bias, "body": body}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = {label: row for row, label in enumerate(state["labels"])}
        self.weight = state["weight"].to(self.device, copy=True)
        self.bias = state["bias"].to(self.device, copy=True)
        self.body.load_state_dict(state["body"])
