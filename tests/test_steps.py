"""Each method's step against an independent answer: autograd, SciPy, scikit-learn or a hand sum."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from helpers import clusters, twin
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestCentroid
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

import ovacl
from ovacl.data.patches import on_patches, patch_features
from ovacl.methods.apart import ERApart, MIRApart
from ovacl.methods.gem import dual_weights, project
from ovacl.randomness import seeded

X = torch.randn(40, 6, generator=torch.Generator().manual_seed(0))
Y = torch.arange(40) % 4


def warmed(kind, **options):
    torch.manual_seed(0)
    learner = kind(nn.Sequential(nn.Linear(6, 5), nn.Tanh()), lr=0.3, **options)
    learner.observe(X[:30], Y[:30])
    return learner


def stepped(model, loss):
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.3).step()
    return model


def assert_same(learner, model):
    torch.testing.assert_close(learner.scores(X), model(X).detach())


def test_fine_tuning_is_sgd():
    learner = warmed(ovacl.Learner)
    model = twin(learner)
    learner.observe(X[30:], Y[30:])
    assert_same(learner, stepped(model, cross_entropy(model(X[30:]), Y[30:])))


def test_er_descends_the_sum_of_two_means():
    learner = warmed(ovacl.ER)
    model, slots = twin(learner), deepcopy(learner.memory).sample(10)
    learner.observe(X[30:], Y[30:])
    loss = cross_entropy(model(X[30:]), Y[30:]) + cross_entropy(model(X[slots]), Y[slots])
    assert_same(learner, stepped(model, loss))


def test_er_apart_replays_other_classes_and_shows_batch_norm_two_batches():
    torch.manual_seed(0)
    learner = ERApart(nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(5)), lr=0.3)
    learner.observe(X[:30], Y[:30])
    model, x, y = twin(learner), X[Y < 2][:14], Y[Y < 2][:14]
    slots = (Y[:30] >= 2).nonzero().flatten()  # all 14 stored images of the other classes
    learner.observe(x, y)
    loss = cross_entropy(model(x), y) + cross_entropy(model(X[slots]), Y[slots])
    assert_same(learner, stepped(model, loss).eval())


def test_mir_apart_scores_the_plain_rise_on_batch_statistics_and_moves_nothing():
    torch.manual_seed(0)
    learner = MIRApart(nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(5)), lr=0.3)
    learner.observe(X[:30], Y[:30])
    for notes in learner.memory.extras:
        notes["lowest_loss"] = 0.0  # which `MIR` would count from
    model, state = twin(learner), deepcopy(learner.network.state_dict())
    before = cross_entropy(model(X[:30]), Y[:30], reduction="none")
    stepped(model, cross_entropy(model(X[30:]), Y[30:]))
    after = cross_entropy(model(X[:30]), Y[:30], reduction="none")
    torch.testing.assert_close(learner.harm(X[30:], Y[30:], list(range(30))), after - before)
    torch.testing.assert_close(learner.network.state_dict(), state, rtol=0, atol=0)


def test_there_is_no_negative_among_one_class_whatever_the_label_s_type():
    memory = ovacl.Memory(5)
    memory.add(X[:3], [1, 1, 1])
    assert ovacl.OneVsAll.draw_negative(memory, torch.tensor(1)) is None


def test_many_negatives_weigh_a_fixed_share_of_each_head_s_loss():
    learner = warmed(ovacl.ManyNegatives, negatives=30, weight=3)
    model, loss = twin(learner), 0
    learner.observe(X[30:32], Y[30:32])
    for image, head in zip(X[30:32], Y[30:32], strict=True):
        others = model(X[:30][Y[:30] != head])[:, head]
        loss -= model(image)[head].sigmoid().log() + 3 * (1 - others.sigmoid()).log().mean()
    assert_same(learner, stepped(model, loss / 2))


def test_er_ace_leaves_absent_classes_out_of_the_stream_loss():
    learner = warmed(ovacl.ERACE)
    model, slots = twin(learner), deepcopy(learner.memory).sample(2)
    learner.observe(X[30:32], Y[30:32])
    loss = cross_entropy(model(X[30:32])[:, 2:], Y[30:32] - 2)
    assert_same(learner, stepped(model, loss + cross_entropy(model(X[slots]), Y[slots])))


def test_mir_replays_the_largest_rises_among_other_classes():
    learner = warmed(ovacl.MIR)
    model, x, y = twin(learner), X[30:32], Y[30:32]
    before = cross_entropy(model(X[:30]), Y[:30], reduction="none").detach()
    after = cross_entropy(
        stepped(model, cross_entropy(model(x), y))(X[:30]), Y[:30], reduction="none"
    )
    rise = (after - before).masked_fill(Y[:30] >= 2, -torch.inf)
    assert learner.retrieve(x, y) == rise.topk(2).indices.tolist()


def test_ova_trains_each_pair_on_the_positive_s_head():
    learner = warmed(
        ovacl.OneVsAll, draw_negative=lambda memory, label: (label + 1) % 4 if len(memory) else None
    )
    model, before = twin(learner), learner.network.weight.clone()
    x, y = X[30:32], Y[30:32]
    learner.observe(x, y)
    positive, negative = (model(images)[range(2), y] for images in (x, X[(y + 1) % 4]))
    loss = binary_cross_entropy_with_logits(positive, torch.ones(2))
    assert_same(
        learner, stepped(model, loss + binary_cross_entropy_with_logits(negative, torch.zeros(2)))
    )
    assert torch.equal(learner.network.weight[:2], before[:2])


@pytest.mark.parametrize("seed", range(5))
def test_the_projection_is_the_nearest_harmless_gradient(seed):
    past, gradient = np.split(np.random.default_rng(seed).normal(0, 10, (4, 8)), [3])
    harmless = {"type": "ineq", "fun": lambda u: past @ u}
    nearest = minimize(
        lambda u: ((u - gradient[0]) ** 2).sum(), np.zeros(8), constraints=harmless
    ).x
    assert project(torch.tensor(gradient[0]), torch.tensor(past), 0).numpy() == pytest.approx(
        nearest, abs=5e-3
    )


@pytest.mark.parametrize("scale", [1e-8, 1e-3, 0.03, 1, 1e6])
@pytest.mark.parametrize("margin", [0, 0.5])
def test_the_projection_harms_no_task_at_any_scale(scale, margin):
    angles = torch.tensor([20.0, 195, 290]).deg2rad()
    *past, gradient = scale * torch.stack([angles.cos(), angles.sin()], dim=1)
    past = torch.stack(past)
    assert (past @ gradient < 0).any()
    assert (past @ project(gradient, past, margin) >= -1e-4 * scale**2).all()


def test_the_dual_with_a_margin_matches_a_general_solver():
    past, gradient = np.split(np.random.default_rng(3).normal(size=(5, 6)), [4])
    gradient = 3 * gradient[0]

    def dual(v):
        return v @ past @ past.T @ v / 2 + past @ gradient @ v

    wanted = minimize(dual, np.ones(4), bounds=[(0.5, None)] * 4, tol=1e-12).x
    assert dual_weights(torch.tensor(gradient), torch.tensor(past)).numpy() == pytest.approx(
        wanted, abs=1e-4
    )


@pytest.mark.parametrize("scale", [1e-8, 1e-3, 1, 1e3, 1e6])
@given(st.lists(st.sampled_from([1.0, 0.0, -1.0]), min_size=1, max_size=4), st.integers(0, 9))
def test_degenerate_memory_gradients_give_a_finite_projection(scale, signs, seed):
    row, gradient = scale * torch.randn(2, 50, generator=torch.Generator().manual_seed(seed))
    projected = project(gradient, torch.tensor(signs)[:, None] * row)
    assert projected.isfinite().all()
    assert projected.norm() < 10 * gradient.norm()


@pytest.mark.parametrize("conflict", [False, True])
def test_gem_is_sgd_unless_a_past_task_would_be_harmed(conflict):
    learner = warmed(ovacl.GEM, memory=ovacl.TaskMemory(60, [30, 30]))
    model, y = twin(learner), (Y[:30] + conflict) % 4
    flat = [
        torch.cat(
            [
                g.flatten()
                for g in torch.autograd.grad(cross_entropy(model(X[:30]), t), model.parameters())
            ]
        )
        for t in (y, Y[:30])
    ]
    assert (flat[0] @ flat[1] < 0) == conflict
    v = max(0.5, -(flat[0] @ flat[1]) / (flat[1] @ flat[1])) if conflict else 0
    learner.observe(X[:30], y)
    loss = cross_entropy(model(X[:30]), y) + v * cross_entropy(model(X[:30]), Y[:30])
    assert_same(learner, stepped(model, loss))


@pytest.mark.parametrize(
    ("period", "wanted"),
    [(25, [30, 50, 80]), (40, [40, 80]), (81, []), (3, list(range(10, 90, 10)))],
)
def test_consolidation_comes_when_the_image_count_crosses_a_multiple(period, wanted):
    learner = ovacl.OneVsAll(schedule=ovacl.Every(period))
    record = ovacl.train(learner, ovacl.make_stream(clusters(count=20)))
    assert record.consolidated_at == wanted


def test_the_adaptive_schedule_waits_longer_as_a_class_settles_and_only_fires_out_of_balance():
    stream = ovacl.make_stream(clusters(count=1000))

    def passes(imbalance):
        schedule = partial(ovacl.adaptive, signal=lambda predicted, stored: imbalance)
        learner = ovacl.OneVsAll(memory=ovacl.Memory(20), schedule=schedule)
        return np.array(ovacl.train(learner, stream, checkpoints=0).consolidated_at)

    assert len(passes(0.02)) == 0
    at = passes(0.03)
    assert all(np.diff(at[at <= 2000], 2) >= 0)
    assert 0 < at[at > 2000][0] - 2000 <= 60  # the second task is met at once


def test_class_means_are_nearest_centroids():
    learner = ovacl.NearestMean()
    for batch in torch.arange(40).split(7):
        learner.observe(X[batch], Y[batch])
    wanted = NearestCentroid().fit(X.numpy(), Y.numpy()).predict(2 * X.numpy())
    assert learner.predict(2 * X).tolist() == wanted.tolist()


def test_gdumb_learns_from_its_memory_alone_and_afresh_each_time():
    learner = ovacl.GDumb(lr=0.3, epochs=2, batch_size=8, memory=ovacl.Memory(8))
    for batch in torch.arange(40).split(10):
        learner.observe(X[batch], Y[batch])
        learner.predict(X)
    (x, y), model = learner.memory.read(range(8)), nn.Linear(6, 4)
    nn.init.zeros_(model.weight), nn.init.zeros_(model.bias)
    for _ in range(2):
        stepped(model, cross_entropy(model(x), y)).zero_grad()
    assert_same(learner, model)


def test_patch_filters_see_only_the_start_of_the_stream():
    data = ovacl.load("mnist-5k")
    changed = replace(
        data, train_x=torch.where((data.train_y < 2).view(-1, 1, 1, 1), data.train_x, 0)
    )
    streams = [ovacl.make_stream(d, [[0, 1], [2, 3]], images_per_class=20) for d in (data, changed)]
    features = []
    for stream in streams:
        with seeded(0):
            features.append(on_patches(stream, 4).data.test_x)
    assert torch.equal(*features)


def test_patch_features_are_pooled_one_sided_responses():
    torch.manual_seed(0)
    images, weight, bias = torch.rand(2, 3, 14, 14), torch.randn(5, 108) / 10, torch.randn(5)
    wanted = 0
    for view in (images, images.flip(-1)):
        patches = nn.functional.unfold(view, 6).permute(0, 2, 1).unflatten(2, (3, 36))
        patches = patches.transpose(2, 3).flatten(2)  # a pixel's channels lie together
        spread = (patches.var(2, correction=0, keepdim=True) + 10 / 255**2).sqrt()
        z = ((patches - patches.mean(2, keepdim=True)) / spread) @ weight.T + bias
        sides = torch.cat([z - 0.5, -z - 0.5], dim=2).relu().transpose(1, 2).unflatten(2, (9, 9))
        wanted += nn.functional.avg_pool2d(sides, 3).flatten(1) / 2
    torch.testing.assert_close(patch_features(images, weight, bias) ** 2, wanted)


def test_ova_ridge_is_ridge_regression_in_any_order():
    x, y = (
        torch.randn(1200, 600, generator=torch.Generator().manual_seed(0)),
        torch.arange(1200) % 3,
    )
    penalty = 12 * (x**2).mean().item()
    wanted = Ridge(penalty, fit_intercept=False).fit(x.double(), np.eye(3)[y]).predict(x.double())
    for order in (y.argsort(), y.argsort(descending=True)):
        learner = ovacl.OneVsAllRidge(ridge=12)
        for batch in order.split(70):
            learner.observe(x[batch], y[batch])
            learner.predict(x[:1])
        assert learner.scores(x)[:, np.argsort(learner.classes)].numpy() == pytest.approx(
            wanted, abs=1e-3
        )


def test_streaming_lda_is_lda():
    learner = ovacl.StreamingLDA(ridge=1e-6)
    for batch in torch.arange(40).split(10):
        learner.observe(X[batch], Y[batch])
    wanted = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y).predict_proba(X)
    assert learner.scores(X).softmax(dim=1).numpy() == pytest.approx(wanted, abs=1e-4)
