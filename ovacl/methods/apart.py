"""ER and MIR as the MIR paper runs them, which is where Table 2's from-scratch rows come from."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from ovacl.methods.base import Learner
from ovacl.methods.er import ER
from ovacl.methods.mir import MIR


class ERApart(ER):
    """Replays earlier classes only, and shows BatchNorm the two batches separately."""

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        if not self.memory.sample_others(1, y):  # the first task has nothing to replay
            return Learner.loss(self, x, y)
        old_x, old_y = self.memory.read(self.retrieve(x, y))
        return Learner.loss(self, x, y) + Learner.loss(self, old_x, old_y)

    def retrieve(self, x: Tensor, y: Tensor) -> list[int]:
        return self.memory.sample_others(len(y), y)


class MIRApart(MIR, ERApart):
    """MIR's retrieval under that loss, with the harm measured as its authors do on CIFAR-10."""

    def harm(self, x: Tensor, y: Tensor, slots: list[int]) -> Tensor:
        """The plain rise in loss, with BatchNorm using the candidates' own statistics."""
        (old_x, old_y), trial = self.memory.read(slots), self.trial_step(x, y)
        copies = {name: trial[name] for name, _ in self.network.named_buffers()}  # only these move
        for name in trial.keys() - copies.keys():
            trial[name].requires_grad_()  # or the body would pass for frozen
        with torch.no_grad():
            scores = [functional_call(self.network, state, old_x) for state in (copies, trial)]
        before, after = (F.cross_entropy(s, old_y, reduction="none") for s in scores)
        return self.interference(before, after, before)
