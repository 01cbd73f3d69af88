import numpy as np
import pytest

from signloop.edge import InputError
from signloop.edge.formats.names import MAX_NAMES, load_names
from signloop.kernels.spelling import spelling_likelihoods


def loaded(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "names.csv").write_bytes(text.encode(encoding))
    return {name.text: name.spellings for name in load_names(path)}


@pytest.mark.parametrize(
    "text",
    [
        "José\nMary Ann\n",
        "\ufeffJosé\r\n\r\n  Mary   Ann \r\nJOSE\u0301",
        '"José";;\n;;\n"Mary Ann";;',
        "Name\nJosé\nMary Ann",
        "Our staff;\n\nRoom;NAME\n1;José\n2;\n3;Mary Ann",
        "names\tphone\rJosé\t1\rMary Ann\t2",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    assert loaded(tmp_path, text) == {"José": ("JOSE",), "Mary Ann": ("MARYANN",)}


def test_each_name_gets_its_spellings_in_a_to_z(tmp_path):
    names = loaded(tmp_path, "name,spelling\nStrauß,\nJørgen,\nŁukasz,\nO'Neil,\nNguyễn,\n王芳,Wang Fang\n王芳,Fang")
    assert list(names.values()) == [
        ("STRAUSS",), ("JORGEN", "JOERGEN"), ("LUKASZ",), ("ONEIL",), ("NGUYEN",), ("WANGFANG", "FANG")
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n;;\n", "no names"),
        ("Ann\n王芳", "line 2.*can't be spelled"),
        ("Ann,12\nBob,13", "line 1.*several cells"),
        ("A" * 33, "over 32 letters"),
        ("name,spelling\n,ANN", "no name"),
        ("\n".join(map(str, range(MAX_NAMES + 1))), "over 10,000 names"),
    ],
    ids=lambda value: value[:12],
)
def test_a_list_that_cant_be_used_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, text)


def test_the_kernel_finds_the_best_alignment():
    def best(seen, spelling, place):
        options = [1.0] if (seen, place) == (len(chances), len(spelling)) else []
        if seen < len(chances):
            options.append(absences[seen] * best(seen + 1, spelling, place))
        if place < len(spelling):
            is_double = place and spelling[place] == spelling[place - 1]
            options.append((0.5 if is_double else 0.1) * best(seen, spelling, place + 1))
            options += (
                [chances[seen, spelling[place]] * best(seen + 1, spelling, place + 1)] if seen < len(chances) else []
            )
        return max(options)

    for rng in map(np.random.default_rng, range(20)):
        chances, absences = rng.dirichlet(np.ones(3), count := rng.integers(1, 5)), rng.uniform(0.05, 0.5, count)
        spellings = [rng.integers(3, size=rng.integers(1, 5)) for _ in range(4)]
        starts = np.cumsum([0, *map(len, spellings)])
        found = spelling_likelihoods(chances, absences, np.concatenate(spellings), starts, 0.1, 0.5)
        assert found == pytest.approx([best(0, spelling, 0) for spelling in spellings])
