import pytest

from graph.core.name_matching import Shorter, keys_meant, own_names


@pytest.mark.parametrize(
    ("name", "keys", "options", "meant"),
    [
        ("a.t", ["x.a.t", "a.t", "t"], {"shorter": Shorter.EQUAL}, ["a.t"]),
        ("a.t", ["x.a.t", "y.a.t", "b.t"], {}, ["x.a.t", "y.a.t"]),
        ("a.t", ["t"], {}, []),
        ("a.t", ["t"], {"shorter": Shorter.LAST_RESORT}, ["t"]),
        ("a.t", ["t", "x.a.t"], {"shorter": Shorter.LAST_RESORT}, ["x.a.t"]),
        ("a.t", ["t", "x.a.t"], {"shorter": Shorter.EQUAL}, ["x.a.t", "t"]),
        ("x.a.t", ["t", "a.t"], {"shorter": Shorter.LAST_RESORT}, ["t", "a.t"]),
        ("x.a.t", ["t", "a.t"], {"shorter": Shorter.CLOSEST}, ["a.t"]),
        ("t", ["a.t", "b.t"], {"possible": lambda key: key != "a.t"}, ["b.t"]),
        ("t", ["x.dbo.t", "y.dbo.t", "b.t"], {"default_schemas": {"dbo"}}, ["x.dbo.t", "y.dbo.t", "b.t"]),
        ('[a]."t"', ["x.a.t"], {"as_typed": True}, ["x.a.t"]),
        ("revenue", ["tile:sales/revenue"], {"as_typed": True}, ["tile:sales/revenue"]),
        ("revenue", ["tile:sales/revenue"], {}, []),
    ],
)
def test_which_keys_a_name_means(name, keys, options, meant):
    assert keys_meant(name, own_names(keys), **options) == meant


def test_a_node_with_several_names_is_one_candidate():
    assert keys_meant("t", [("a.t", "x.a.t"), ("x.a.t", "x.a.t")]) == ["x.a.t"]
