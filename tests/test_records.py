"""Record files, of each format, and the records that ship with the course."""

import json
from pathlib import Path

import pytest
from helpers import QUICK, outcome

import ovacl
from ovacl import paper, tables
from ovacl.experiments.catalogue import METHODS
from ovacl.experiments.defaults import TOLERANCE
from ovacl.paper.studies import OWN_RATES, STUDIES

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(scope="module")
def record():
    return ovacl.run(**QUICK)


@pytest.mark.parametrize("name", ["record-1.jsonl", "record-2.jsonl"])
def test_a_record_of_any_format_opens_whole(name):
    stored = json.loads((FORMATS / name).read_text().splitlines()[0])
    again = ovacl.load_records(FORMATS / name)[0].to_json()
    assert again["settings"].items() >= stored.pop("settings").items()
    assert again.items() >= (stored | {"format": 2}).items()
    assert again["name"] == "OvA conso"


def test_one_record_can_be_saved_and_a_mistake_leaves_the_file_whole(tmp_path, record):
    file = tmp_path / "runs.jsonl"
    with pytest.raises(ovacl.OvaclError, match="there is no file"):
        ovacl.load_records(file)
    ovacl.save_records(record, file)
    with pytest.raises(ovacl.OvaclError, match="`record` column"):
        ovacl.save_records(ovacl.table([record]), file)
    assert list(map(outcome, ovacl.load_records(file))) == [outcome(record)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_the_command_line_prints_can_be_loaded(tmp_path, record, encoding):
    printed = json.dumps([record.to_json()] * 2, indent=1).replace("\n", "\r\n")
    (tmp_path / "out.json").write_bytes(printed.encode(encoding))
    assert list(map(outcome, ovacl.load_records(tmp_path / "out.json"))) == [outcome(record)] * 2


@pytest.mark.parametrize("study", STUDIES)
def test_the_records_are_of_the_runs_that_each_study_lists(study):
    for record, run in zip(ovacl.recorded(study).record, STUDIES[study].runs(), strict=True):
        wanted = {name: value for name, value in run.as_recorded().items() if value is not None}
        assert record.settings.items() >= wanted.items()


def test_the_rates_in_use_are_the_best_on_validation_data():
    means = ovacl.recorded("rates").groupby(["name", "method", "lr"]).accuracy.mean()
    for name, method, rate in means.groupby("name").idxmax():
        assert OWN_RATES.get(name, METHODS[method].frozen_rate) == rate, name


def test_ova_s_rate_from_scratch_is_the_best_on_validation_data():
    best = ovacl.recorded("scratch-rates").set_index("lr").accuracy.idxmax()
    assert set(ovacl.recorded("scratch").query("method == 'ova'").lr) == {best}


def test_the_adaptive_schedule_does_not_hang_on_its_tolerance():
    runs = ovacl.recorded("tolerances").groupby("tolerance")
    means = runs.anytime_accuracy.mean()
    assert means.max() - means[TOLERANCE] < 0.3
    assert runs.consolidations.max()[TOLERANCE] <= 45_000 / 250 / 2


def test_every_cell_of_both_tables_holds_a_measured_value():
    runs = ovacl.recorded("table1", "table2", "scratch")
    for cell in paper.TABLE_1 + paper.TABLE_2:
        assert len(tables.runs_of(cell, runs)) == len(cell.runs()), cell


def test_a_cell_that_misses_the_paper_is_shown_as_such():
    runs = ovacl.recorded("table1")
    assert "outside" not in tables.beside_paper(paper.TABLE_1, runs).to_string()
    worse = tables.beside_paper(paper.TABLE_1, runs.assign(accuracy=runs.accuracy - 5))
    assert worse["accuracy gap"].str.contains("outside").all()
