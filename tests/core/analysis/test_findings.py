from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from dermotrace.core import Proposal
from dermotrace.core.analysis.findings import findings_of
from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.analysis.pairs import Kind
from dermotrace.core.analysis.reliability import icc
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Rules
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import MaskFolder, OtherReader
from dermotrace.core.study.study import Study

from making import SIZE, cone, disc, put

RADII = {"Ann": (40, 52, 66, 80), "Bob": (44, 50, 70, 90), "Cy": (38, 55, 60, 84)}
NAMES = {"m1": "wide", "m2": "tight"}


def model(digest, radius):
    proposal = Proposal(cone(radius=radius), SIZE, digest)
    return SimpleNamespace(hash=digest, propose_file=lambda _: proposal)


def dice(a, b):
    return 2 * np.minimum(a, b) ** 2 / (np.square(a) + np.square(b))


def value(cell):
    return float(cell.split()[0].replace("−", "-").replace(",", ""))


@pytest.fixture
def tables(images):
    """By title and first cell, the rows that somebody with no work of their own is shown."""
    for reader, radii in RADII.items():
        study = Study(images, reader)
        for name, radius in zip(study.names, radii, strict=True):
            put(study, name, disc(radius=radius), blind=True)

    def tables(against=None):
        study = Study(images, "Di")
        session = ReadingSession(study, against and OtherReader(study, against), model="m1")
        scorer = Scorer(session, lambda: model("m1", 70), study.names, [model("m2", 45)])
        sections = findings_of(scorer, scorer.of_all(study.names), NAMES).sections
        return {section.title: {row[0]: row[1:] for row in section.rows} for section in sections}

    return tables


def test_every_reader_and_model_is_scored_and_the_differences_are_paired(tables):
    found, truth = tables("Cy"), RADII["Cy"]
    scores = {"tight": dice(45, truth), "wide": dice(70, truth)}
    scores |= {reader: dice(RADII[reader], truth) for reader in ("Ann", "Bob")}
    means = {who: value(row[1]) for who, row in found["Against Cy"].items()}
    assert means == pytest.approx({who: own.mean() for who, own in scores.items()}, abs=0.003)
    for one, other in (("tight", "wide"), ("wide", "Ann")):
        cell, gaps = found["Paired differences"][f"{one} − {other}"][3], scores[one] - scores[other]
        expected = stats.bootstrap((gaps,), np.mean, method="percentile", random_state=0)
        low, high = map(value, cell.split("(")[1].strip(")").split(" to "))
        assert value(cell) == pytest.approx(gaps.mean(), abs=0.003)
        assert (low, high) == pytest.approx(expected.confidence_interval, abs=0.06)


def test_without_a_reference_a_model_is_held_against_each_reader(tables):
    gaps = dice(70, RADII["Bob"]) - dice(RADII["Ann"], RADII["Bob"])
    cell = tables()["Paired differences"]["wide − Ann, against Bob"][3]
    assert value(cell) == pytest.approx(gaps.mean(), abs=0.003)


def test_the_matrix_and_the_agreement_on_sizes(tables):
    found = tables()
    matrix = found["Matrix of agreement"]
    assert matrix["Ann"][2] == matrix["Cy"][0]
    assert value(matrix["Ann"][2]) == pytest.approx(
        dice(RADII["Ann"], RADII["Cy"]).mean(), abs=0.003
    )
    radii = np.transpose(list(RADII.values()))
    together = found["Agreement on the area"]["Ann, Bob, Cy together, px²"]
    assert value(together[1]) == pytest.approx(icc(radii**2).value, abs=0.002)
    _, _, *limits = found["Agreement on the longest diameter"]["Ann and Bob, px"]
    gaps = 2 * (radii[:, 0] - radii[:, 1])
    expected = gaps.mean() + np.array([0, -1.96, 1.96]) * gaps.std(ddof=1)
    assert list(map(value, limits)) == pytest.approx(expected, abs=0.3)


def test_a_blind_reading_that_was_undone_is_still_scored_after_the_model_changes(images):
    (study := Study(images, "Ann")).set_rules(Rules(blind=True, proposals=True))
    session = ReadingSession(study, MaskFolder(study), model="m1")
    for name in study.names:
        proposal_cache.keep(study, name, Proposal(3 * cone(), SIZE, "m1"))
    for name in study.names[:2]:
        session.edit(image := session.open(name), "Draw", Draft(disc(radius=48)))
        session.accept(image)
    session.accept(session.open(last := study.names[2]))
    session.undo()
    session.model = "m2"
    kinds = [pair.kind for pair in Scorer(session).of(last).pairs]
    assert kinds == [Kind.STYLED, Kind.READER]
