import numpy as np
import pytest
from helpers import clusters
from hypothesis import given
from hypothesis import strategies as st

from ovacl import OvaclError, load, make_stream, split_classes
from ovacl.training import checkpoint_positions

DATA = clusters(range(6), count=45)


@given(st.permutations(range(6)), st.integers(1, 6), st.integers(1, 2), st.sampled_from([0, 0.3]))
def test_every_image_comes_exactly_once(order, per_task, visits, blur):
    stream = make_stream(DATA, split_classes(order, per_task) * visits, blur=blur)
    assert sorted(np.concatenate(stream.parts)) == list(range(270))
    assert [label for _, y in stream for label in y.tolist()] == stream.labels.tolist()
    for task, part in zip(stream.tasks, stream.parts, strict=True):
        assert blur or set(DATA.train_y[part].tolist()) == set(task)


def test_uneven_and_blurred_streams():
    assert make_stream(DATA, shares=[1, 0.2, 0.4]).task_lengths == [90, 18, 36]
    assert set(make_stream(DATA, blur=0.3).labels[:90].tolist()) > {0, 1}


def test_a_stream_can_be_cut_to_some_of_its_tasks():
    stream = make_stream(DATA)
    assert stream.only(stop=2).tasks == [[0, 1], [2, 3]]
    assert stream.only(1, 2).labels.equal(stream.labels[90:180])
    assert set(make_stream(DATA, blur=0.3).only(stop=1).labels.tolist()) == {0, 1}
    with pytest.raises(OvaclError, match="none of the stream's 3 tasks"):
        stream.only(3)


def test_the_iid_stream_has_the_same_images():
    stream = make_stream(DATA, images_per_class=20)
    assert sorted(stream.shuffled(2).parts[0]) == sorted([*np.concatenate(stream.parts)] * 2)


def test_checkpoints_avoid_task_ends_and_round_periods():
    stream = make_stream(load())
    positions = checkpoint_positions(stream, 20)
    assert len(positions) == 20
    assert not any(at % 50 == 0 or at in stream.task_ends for at in positions)


def test_mnist_5k_and_its_validation_split():
    data = load()
    assert data.train_y.bincount().tolist() == [400] * 10
    assert data.test_y.bincount().tolist() == [100] * 10
    held = data.for_validation()
    train, test, whole = (
        {x.numpy().tobytes() for x in p} for p in (held.train_x, held.test_x, data.train_x)
    )
    assert train | test == whole
    assert not train & test


@pytest.mark.parametrize(
    "options", [{"tasks": [[0, 99]]}, {"tasks": []}, {"shares": [1]}, {"blur": -1}]
)
def test_nonsense_is_refused(options):
    with pytest.raises(OvaclError):
        make_stream(DATA, **options)
