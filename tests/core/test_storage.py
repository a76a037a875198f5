import numpy as np
import pytest

from playfield.core.errors import BadInputError
from playfield.core.storage import Format

THING = Format("thing")
TREE = {"count": 12345, "deep": {"list": [np.full(4, 7.25), None, "é"], "scalar": np.array(True)}}


@pytest.fixture
def path(tmp_path):
    THING.write(tmp_path / "file", TREE)
    return tmp_path / "file"


def test_a_tree_round_trips(path):
    np.testing.assert_equal(THING.read(path), TREE)
    assert THING.read(path)["deep"]["scalar"].shape == ()


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        (b"12345", b"12346", "field 'count'"),
        (np.float64(7.25).tobytes(), bytes(8), "array 'deep/list/0'"),
    ],
)
def test_damage_names_the_file_and_the_field(path, old, new, field):
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(BadInputError, match=f"{path}.*{field} is damaged"):
        THING.read(path)


def test_another_format_or_a_later_version_is_named(path):
    with pytest.raises(BadInputError, match="not a usable Playfield other file"):
        Format("other").read(path)
    Format("thing", [dict]).write(path, TREE)
    with pytest.raises(BadInputError, match="Upgrade Playfield"):
        THING.read(path)
