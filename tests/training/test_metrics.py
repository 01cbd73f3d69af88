from pathlib import Path

from signloop.edge.formats.dataset import Entry
from signloop.training.signs.metrics import Outcome, report


def outcome(person, signed, *events):
    return Outcome(Entry("clip", Path("clip"), person, tuple(signed.split()), "test", None), events)


def sentence(text):
    return {"type": "sentence", "glosses": text.split(), "alternatives": [], "start": 0, "end": 1}


def rejected(*texts, end=1):
    return {"type": "rejected", "alternatives": [{"glosses": text.split()} for text in texts], "start": 0, "end": end}


def test_scores_worked_out_by_hand():
    scores = report(
        [
            outcome("p1", "a b c", sentence("A b"), sentence("c")),
            outcome("p1", "a b c", sentence("a x c")),
            outcome("p2", "a b", sentence("x")),
            outcome("p2", "a b", rejected("a b")),
            outcome("p2", "", sentence("c")),
        ],
        "abcx",
    )
    assert (scores["words"], scores["wer"], scores["best_guess_wer"]) == (10, 0.6, 0.4)
    assert (scores["sentence_accuracy"], scores["wrong"], scores["rejected"]) == (0.2, 0.6, 0.2)
    assert {person: s["wer"] for person, s in scores["people"].items()} == {"p1": 0.1667, "p2": 1.25}
    assert {"signed": None, "recognised": "c", "count": 1} in scores["confusions"]
    assert sum(row["count"] for row in scores["confusions"]) == 4


def test_top_1_and_top_5_ignore_rejection_and_words_that_the_pack_lacks():
    scores = report(
        [
            outcome("p", "A", rejected("a", "b")),
            outcome("p", "a", sentence("b") | {"alternatives": [{"glosses": [one]} for one in "cdea"]}),
            outcome("p", "a", sentence("b") | {"alternatives": [{"glosses": [one]} for one in "cdefa"]}),
            outcome("p", "a", rejected("a"), rejected("b", end=2)),
            outcome("p", "a"),
            outcome("p", "y", sentence("a")),
            outcome("p", "z y", rejected("a")),
            outcome("p", "", rejected("a")),
        ],
        "abcdef",
    )
    assert (scores["clips"], scores["top_1"], scores["top_5"], scores["answered"]) == (6, 0.2, 0.4, 0.875)
    assert scores["unknown"] == {"clips": 2, "accepted": 0.5, "glosses": ["y", "z"]}
    assert report([outcome("p", "y")], "a")["clips"] == 0
