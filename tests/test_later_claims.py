"""What lessons 8 to 13 say in prose: on the records that they read, and on their own live cells."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import ovacl
from ovacl import exercises, paper
from ovacl.paper import tables

ROOT = Path(__file__).parent.parent


def lesson(number, until=None):
    """The variables of a lesson after its cells have run, panels aside."""
    [path] = ROOT.glob(f"notebooks/{number}_*.ipynb")
    names = {"__name__": "__main__"}
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and not source.startswith("widgets."):
            exec(source, names)
        if until in names:
            break
    return names


def means(runs, *by):
    return runs.groupby(list(by), sort=False).mean(numeric_only=True)


@pytest.mark.parametrize("memory", paper.MEMORIES)
def test_lesson_8_the_period_is_a_lever_with_a_peak_in_the_middle(memory):
    mean = means(ovacl.recorded("periods").query("memory == @memory"), "t_conso")
    lever = mean.loc[[100, 1000, 2500, 5000, 10_000, 25_000, "off"]]
    assert lever.stability.is_monotonic_increasing
    assert lever.plasticity.is_monotonic_decreasing
    assert mean.accuracy.idxmax() in (1000, 2500, 5000)
    assert mean.anytime_accuracy.idxmax() < mean.accuracy.idxmax()
    below_1000 = mean.loc[100] - mean.loc[1000]
    assert below_1000.forgetting > below_1000.plasticity
    assert below_1000.accuracy < 0
    assert below_1000.plasticity < (mean.plasticity[1000] - mean.plasticity["off"]) / 4


def test_lesson_8_a_lucky_period_and_a_small_memory():
    mean = means(ovacl.recorded("periods"), "memory", "t_conso")
    final, anytime = mean.accuracy[1000], mean.anytime_accuracy[1000]
    assert final[10_000] > final[10_001] + 1
    assert anytime[10_000] < anytime[10_001]
    assert final[500] < final[2500] and anytime[500] > anytime[2500]
    assert mean.consolidations[1000][10_001] == 4
    harm = {m: mean.accuracy[m].max() - mean.accuracy[m][100] for m in (200, 1000)}
    assert harm[200] > harm[1000]


def test_lesson_9_what_reproduces():
    mnist, frozen = ovacl.recorded("table1"), ovacl.recorded("table2")
    readings = means(mnist, "name").accuracy
    assert abs(readings["OvA conso"] - 87.6) < 2 < abs(readings["OvA"] - 87.6)
    assert mnist.query("name == 'ER'").accuracy.std() > 1.5
    cells = [cell for cell in paper.TABLE_2 if not cell.from_scratch]
    assert tables.beside_paper(cells, frozen)["accuracy gap"].str.contains("outside").sum() <= 2
    for cell in (cell for cell in cells if cell.row.startswith("OvA")):
        assert tables.runs_of(cell, frozen).forgetting.mean() < cell.forgetting[0]


def test_lesson_9_from_scratch_er_reproduces_and_mir_falls_short():
    cells = [cell for cell in paper.TABLE_2 if cell.from_scratch]
    gaps = tables.beside_paper(cells, ovacl.recorded("scratch")).set_index("method")["accuracy gap"]
    assert not gaps["ER"].str.contains("outside").any()
    assert gaps["ER-MIR"].str.match("-.*outside").all()


def test_lesson_9_claim_1_most_of_the_lead_came_from_imagenet():
    scratch = ovacl.recorded("scratch").pivot_table("accuracy", "memory", "method")
    frozen = means(ovacl.recorded("table2").query("name == 'OvA conso'"), "memory").accuracy
    rival = scratch[["er-apart", "mir-apart"]].max(axis=1)
    assert (frozen - scratch.ova > 10).all()
    assert (frozen - scratch.ova > (frozen - rival) / 2).all()
    lead = scratch[["er-apart", "mir-apart"]].rsub(scratch.ova, axis=0)
    assert lead.loc[200].max() < -5
    assert lead.loc[500].between(-7, -2).all()
    assert lead.loc[1000].between(0, 6).all()


def test_lesson_9_claims_2_and_3_the_lead_at_small_memories_and_its_limits():
    fair = ovacl.recorded("fair")
    pair = fair[fair.name.isin(["OvA conso", "ER-MIR conso"])]
    lead = ovacl.paired(pair, "ER-MIR conso").set_index("memory")
    assert lead.difference[[10, 20]].min() > 12.3
    assert lead.difference[200] == pytest.approx(12.3 / 3, abs=1)
    assert lead.low[1000] < 0 < lead.high[1000]
    ours = fair.pivot_table("accuracy", "memory", "name")["OvA conso"]
    nearest = means(fair, "name").loc["class means"]
    assert ours[[10, 20]].max() < nearest.accuracy < ours[50]
    assert nearest.stored_bytes == fair.query("name == 'OvA conso'").stored_bytes.min()


def test_lesson_9_claim_4_who_is_favoured():
    runs = ovacl.recorded("fair").query("memory == 200").groupby("name").record
    counts = {name: sum(r.confusion for r in records).sum(axis=0) for name, records in runs}
    share = {name: count / count.sum() for name, count in counts.items()}
    assert share["ER"][-2:].sum() > 0.35
    assert share["OvA"][:2].sum() > 0.35
    assert abs(share["OvA conso"] - 0.1).max() < 0.05
    norms = np.mean([record.head_norms for record in runs.get_group("ER")], axis=0)
    assert norms[-2:].max() < norms[:-2].max()


def test_lesson_10_the_best_method_for_each_budget():
    runs = ovacl.recorded("fair", "ridge")
    cells = runs.groupby(["method", "name", "stored_bytes"]).accuracy.mean().reset_index()
    budgets = (25e3, 50e3, 500e3, 2.2e6, 300e6)
    best = [cells[cells.stored_bytes <= b].nlargest(1, "accuracy").method.item() for b in budgets]
    assert best[:2] + best[3:] == ["ncm", "ncm", "slda", "ova-ridge"]
    assert best[2] in ("ova", "ova-many")
    wide, mean = runs.pivot_table("accuracy", "memory", "name"), means(runs, "name")
    softmax = wide[["ER", "ER-MIR", "ER-MIR conso", "GEM"]].max(axis=1)
    assert (wide["OvA conso"] - softmax)[[10, 20, 50]].min() > 8
    assert abs(wide["OvA conso"] - wide["ER-MIR conso"])[1000] < 1
    assert (wide["OvA conso"] - wide["GDumb"])[1000] < 3
    lda, wide_heads = mean.loc["streaming LDA"], mean.loc["OvA ridge + ReLU"]
    assert wide_heads.accuracy > lda.accuracy + 3
    assert 100 < wide_heads.stored_bytes / lda.stored_bytes < 150


def test_lesson_10_the_adaptive_schedule_on_seven_streams():
    streams = ovacl.recorded("schedules").groupby(["data", "scenario", "memory"])
    assert len(streams) == 7
    for (data, *_), runs in streams:
        mean = means(runs, "t_conso")
        fixed, own = mean.drop(["adaptive", "auto"]), mean.loc["adaptive"]
        best = fixed.loc[fixed.anytime_accuracy.idxmax()]
        assert own.consolidations < 0.6 * best.consolidations
        if data == "mnist":
            assert own.anytime_accuracy < best.anytime_accuracy
            assert best.consolidations == fixed.consolidations.max()
        else:
            assert own.anytime_accuracy > best.anytime_accuracy - 0.5


@pytest.mark.slow
def test_lesson_10_its_streaming_lda_is_lda_in_any_order():
    names = lesson(10, until="SumsLDA")
    points, labels = names["points"], names["labels"]
    [(weight, bias)] = names["nearest"].values()
    by_mean = (points @ weight.T + bias).argmax(dim=1)
    assert by_mean.equal(torch.cdist(points, names["means"]).argmin(dim=1))
    assert (by_mean == labels).float().mean() < 0.75

    learner = names["SumsLDA"](torch.nn.Identity(), 2, 3, shrinkage=0)
    for rows in labels.argsort().split(10):
        learner.observe(points[rows], labels[rows])
    expected = (
        LinearDiscriminantAnalysis().fit(points.numpy(), labels.numpy()).predict(points.numpy())
    )
    assert learner.predict(points).tolist() == expected.tolist()
    assert (learner.predict(points) == labels).float().mean() > 0.95

    base = names["BASE"].but(method=names["SumsLDA"], checkpoints=0)
    streams = {}, {"class_order": tuple(range(9, -1, -1))}, {"scenario": "blurred"}
    first, *others = (ovacl.run(base, **stream) for stream in streams)
    assert [other.accuracy for other in others] == pytest.approx([first.accuracy] * 2, abs=0.11)
    assert first.forgetting > 1


@pytest.mark.slow
def test_lesson_12_the_three_scenarios_and_the_race():
    names = lesson(12)
    three = names["three"].pivot_table("accuracy", "method", "scenario")
    penalties = ["EWC", "LwF"]
    gains = three.loc[penalties] - three.loc["fine-tuning"]
    assert three.task.min() > 95
    assert gains.domain.between(1, 10).all()
    assert three.domain.idxmax() == "ER"
    assert gains["class"].abs().max() < 6
    assert three["class"]["ER"] > 70

    why = means(names["diagnosis"], "method")
    assert why.told_the_task[penalties].min() > why.told_the_task["fine-tuning"] + 10
    assert why.answers_8_or_9[penalties].min() > 90

    seeds = names["five"].pivot_table("accuracy", "seed", "method")
    mean = seeds.mean()
    assert mean["ER"] < mean["GDumb"] < min(mean["DER++"], mean["OvA conso"])
    assert abs(mean["DER++"] - mean["OvA conso"]) < 3


@pytest.mark.slow
def test_lesson_12_its_settings_come_from_its_search():
    """The whole search takes minutes, so one runner stands for the rest."""
    names = lesson(12, until="CHOSEN")
    for (method, _), settings in names["CHOSEN"].items():
        assert all(settings[key] in axis for key, axis in names["SEARCH"][method].items())
    names["data"].test_x.fill_(torch.nan)  # tuning must not need a test image
    assert names["tune"]("fine-tuning", "domain") == names["CHOSEN"]["fine-tuning", "domain"]
    ewc = names["EWC"]("class", 0, 0.1, 1)
    assert 2 * sum(weight.nbytes for weight in ewc.weights) == pytest.approx(720e3, rel=0.01)


def test_lesson_13_patches_pass_the_paper_with_no_pretraining():
    patches, scratch = ovacl.recorded("patches"), ovacl.recorded("scratch")
    published = max(cell.accuracy[0] for cell in paper.TABLE_2 if cell.forgetting)
    assert means(patches, "patches").accuracy.min() > published > scratch.accuracy.max()
    assert patches.patches.nunique() == 3
    assert patches.stored_bytes.max() > 3 * scratch.stored_bytes.max()


def test_lesson_13_features_matter_more_than_methods():
    shown = ["ER", "class means", "OvA conso", "streaming LDA"]
    small, large, dino = (
        means(runs[runs.name.isin(shown) & ~(runs.memory < 1000)], "name").accuracy
        for runs in map(ovacl.recorded, ("fair", "large-images", "dinov2"))
    )
    assert set(small.index) == set(dino.index) == {*large.index, "class means"} == set(shown)
    assert "class means" not in large
    assert dino.min() > small.max() + 15
    assert np.ptp(dino) < np.ptp(small)
    assert (large - small).min() > np.ptp(small)


def test_lesson_13_a_hundred_classes_need_more_negatives():
    runs, ten = ovacl.recorded("hundred"), ovacl.recorded("fair").query("memory == 1000")
    usual = runs[~(runs.memory > 1000)]
    mean = means(usual, "name")
    assert means(ten, "name").accuracy["OvA conso"] > means(ten, "name").accuracy["OvA"] + 10
    assert mean.accuracy["OvA conso"] < mean.accuracy["OvA"] + 2
    assert 3 < runs.query("memory == 10_000").accuracy.mean() - mean.accuracy["OvA"] < 5
    gain, on_ten = (
        ovacl.paired(some[some.name.isin(["OvA conso", "OvA-many conso"])], "OvA conso").iloc[0]
        for some in (usual, ten)
    )
    assert gain.difference > 2.5 and gain.low > 0
    assert on_ten.difference >= 0
    lda, many = mean.loc["streaming LDA"], mean.loc["OvA-many conso"]
    assert lda.accuracy > many.accuracy + 3
    assert lda.stored_bytes == pytest.approx(many.stored_bytes, rel=0.15)


def test_lesson_13_the_package_s_negatives_are_near_the_best_on_validation_data():
    search = ovacl.recorded("negatives").pivot_table("accuracy", ["negatives", "weight"], "data")
    learner = ovacl.ManyNegatives()
    assert (learner.negatives, learner.weight) == (50, 4)
    assert (search.max() - search.loc[50, 4] < 1).all()
    assert search.mean(axis=1).idxmax() == (50, 16)


def test_the_negatives_chosen_on_validation_data_gain_on_both_data_sets():
    runs = ovacl.recorded("hundred", "fair", "many").query("memory == 1000")
    runs = runs[(runs.name == "OvA conso") | (runs.weight == 16)]
    gains = ovacl.paired(runs, "OvA conso").set_index("data")
    assert gains.low["cifar10"] > 0 and gains.low["cifar100"] > 0
    assert gains.accuracy["cifar100"] >= 34


@pytest.mark.slow
def test_lesson_13_patches_and_the_worked_project(capsys):
    names = lesson(13, until="runs")
    printed = re.findall(r"(?:class means|streaming LDA): ([\d.]+)%", capsys.readouterr().out)
    pixel_means, pixel_lda, patch_means, patch_lda = map(float, printed)
    assert patch_lda > pixel_lda + 5
    assert patch_means < pixel_means + 1
    assert names["numbers"].train_y.bincount().tolist() == [40] * 100
    assert names["baseline"].lr != names["ours"].lr
    result = ovacl.paired(names["runs"], "OvA conso").iloc[0]
    assert result.low > 0
    assert result.high - result.low > 2
    ours, theirs = names["runs"].pivot_table("accuracy", "name", "seed").to_numpy()
    by_hand = 2.78 * np.std(ours - theirs, ddof=1) / 5**0.5
    assert result.high - result.difference == pytest.approx(by_hand, rel=0.01)


def minutes_of(number):
    [path] = ROOT.glob(f"notebooks/{int(number):02}_*.ipynb")
    return int(re.search(r"About \*\*(\d+) minutes", path.read_text(encoding="utf-8"))[1])


def test_the_teaching_guide_s_timetables_fit_the_lessons():
    guide = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    lab, weeks = (
        re.findall(rf"^\| ({start}) \| (\d+) \| (.+?) \|", guide, re.M)
        for start in (r"\d:\d\d", r"\d")
    )
    for _, minutes, lessons in lab + weeks:
        assert sum(map(minutes_of, re.findall(r"\d+", lessons))) <= int(minutes), lessons
    clock = 0
    for start, minutes, _ in lab:
        assert start == f"{clock // 60}:{clock % 60:02}"
        clock += int(minutes)
    assert clock == 180
    assert ", ".join(lessons for *_, lessons in weeks) == ", ".join(map(str, range(14)))
    assert sum(map(minutes_of, range(3))) == 70
    assert sum(map(minutes_of, range(14))) == pytest.approx(9 * 60, abs=30)


def test_the_teaching_guide_s_exercise_judges_answers(monkeypatch):
    monkeypatch.setitem(exercises.EXERCISES, "newest_share", None)  # so that it goes again
    guide = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    teacher, student = re.findall(r"```python\n(.*?)```", guide, re.S)
    exec(teacher, {"__name__": "our_exercises"})
    exec(student, names := {"__name__": "__main__"})
    assert exercises.whose(names["newest_share"]) == "reference"
    right = exercises.judge("newest_share", lambda p, c: p.tolist().count(c) / len(p))
    assert right == ("passed", "")
    verdict, hint = exercises.judge("newest_share", lambda p, c: p.tolist().count(c))
    assert verdict == "wrong"
    assert "That is a count" in hint
