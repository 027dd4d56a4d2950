import pytest

from ingest.readers.shared.files import BadInput
from ingest.readers.shared.yaml_files import load_yaml
from tests.support import file_set

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


def load(text):
    (file,) = file_set({"a.yml": text})
    return load_yaml(file)


def test_anchors_and_merges_are_read():
    assert load("a: &a {x: 1}\nb: {<<: *a, y: 2}") == {"a": {"x": 1}, "b": {"x": 1, "y": 2}}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: [1\nc: 2", 3, "not valid YAML"),
        ("a:\n\tb: 1", 2, "spaces, not tabs"),
        ("a: 1\nb: \x07", 2, "not valid YAML"),
        ("a: 2024-13-45", 1, "month"),
        ("a: !!python/name:os.getcwd", 1, "constructor"),
        ("a: &a [*a]", 1, "names no anchor"),
        ("[" * 500, 1, "nested over"),
        (DEEP_ALIASES, 100, "nested over"),
        (LAUGHS, 18, "aliases expand"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_bad_yaml_is_refused_with_its_line(text, line, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        load(text)
    assert refusal.value.line == line
