"""What a Python file writes, on which lines, and what counts as an edit."""

import pytest

from graph.core.sql_types import Sql
from graph.sql import resolve
from ingest.readers.dataframes import DIALECT, lower_python
from ingest.readers.shared.files import BadInput

START = "import pandas as pd\nimport polars as pl\ndf = pd.read_sql_table('orders', con)\n"
END = "\ndf.to_sql('out', con, index=False)\n"


def resolved(text, **options):
    (written,) = lower_python(text, **options).writes
    return resolve(Sql(written.sql, DIALECT, target=written.table, python_lines=written.lines), {}).writes[0]


def column(write, name):
    return next(each for each in write.columns if each.name == name)


def inputs(write, name):
    return {f"{each.table}.{each.column}{'?' * each.ambiguous}" for each in column(write, name).inputs}


def test_an_input_has_the_lines_that_change_it_and_no_other_columns():
    write = resolved(
        START + "df['a'] = df.a * 100\ndf['b'] = df.b + 1\ndf['c'] = (\n    df.a\n    .round(2)\n)" + END
    )
    (source,) = column(write, "c").inputs
    assert {4, 7} <= set(source.lines)
    assert 5 not in source.lines


def test_embedded_sql_has_its_own_lines():
    write = resolved(
        'import pandas as pd\nQ = """\nselect a,\n  b * 2 as c\nfrom orders\n"""\ndf = pd.read_sql(Q, con)'
        + END
    )
    assert 4 in column(write, "c").inputs[0].lines
    assert 4 not in column(write, "a").inputs[0].lines


def test_suffixed_names_are_traced_when_no_columns_are_known():
    write = resolved(
        START
        + "df = df.merge(pd.read_sql_table('refunds', con), on='id')\ndf['net'] = df.amount_x - df.amount_y"
        + END
    )
    assert inputs(write, "net") == {"orders.amount", "refunds.amount"}


def test_a_column_that_may_be_new_is_no_sure_input():
    assert inputs(resolved(START + "df.loc[df.a > 1, 'flag'] = 1" + END), "flag") == {
        "orders.a",
        "orders.flag?",
    }


def test_a_merge_fans_out_on_its_key_unless_that_was_grouped_by():
    def fan_outs(other):
        write = resolved(
            START
            + f"other = pd.read_sql_table('rates', con)\ndf = df.merge({other}, on='k', how='left')"
            + END
        )
        return [(each.table, each.key) for each in write.hazards if each.rule == "fan-out-join"]

    assert fan_outs("other") == [("rates", ("k",))]
    assert fan_outs("other.groupby('k').rate.max().reset_index()") == []


def test_a_query_in_a_file_is_read():
    code = "from pathlib import Path\ndf = pd.read_sql((Path(__file__).parent / 'q.sql').read_text(), con)"
    write = resolved(START + code + END, path="jobs/a.py", modules={"jobs/q.sql": "select b as x from t"}.get)
    assert inputs(write, "x") == {"t.b"}


EDITS = [
    "df = pl.from_pandas(df).no_such_method(pl.col('a') * {}).select('x').to_pandas()",
    "df['x'] = df.a * {}",
    "df['x'] = df.a.rolling({}).mean()",
    "df['x'] = df.a.rolling(7, min_periods={}).mean()",
    "df['x'] = df.a.ewm(span={}).mean()",
    "df['x'] = df.a.str.zfill({})",
    "df['x'] = df.a.no_such_method(k={})",
    "df['x'] = df.a.rolling(9).apply(lambda w: w[{}])",
    "df['x'] = df.groupby('k').a.transform(lambda s: mystery(s, {}))",
    "def f(v):\n    return v * {}\ndf['x'] = mystery(df.a, f)",
    "K = {}\ndf['x'] = mystery(df.a, lambda v: v * K)",
    "df['a'] = df.a * {}\ndf['x'] = mystery(df[['a']])",
    "df['a'] = df.a * {}\ndf['x'] = mystery(df)",
    "df['a'] = df.a * {}\ndf = mystery(df)[['x']]",
    "model = Model(depth={})\nmodel.fit(df[['a']])\ndf['x'] = model.predict(df[['b']])",
    "df['x'] = df.a * (float(input()) + {})",
    "df['x'] = pd.cut(df.a, [0, {}, 9])",
    "df = df.sample(n={})[['x']]",
    "df = df.iloc[{}:][['x']]",
    "for c in df.columns:\n    df[c] = df[c] * {}\ndf = df[['x']]",
    "df = pd.read_sql('select x from t where a > %s', con, params=[{}])",
    "df = pd.read_csv('a.csv', skiprows={})[['x']]",
    "df = pl.read_csv('a.csv', skip_rows={}).select('x').to_pandas()",
    "df = pl.from_pandas(df).select(x=pl.col('a').map_batches(lambda s: s * {})).to_pandas()",
]


@pytest.mark.parametrize("code", EDITS)
def test_an_edited_number_changes_the_logic(code):
    before, after = (resolved(START + code.format(number) + END) for number in (2, 3))
    assert (column(before, "x").logic, before.row_logic) != (column(after, "x").logic, after.row_logic)


def test_comments_and_the_names_of_variables_change_nothing():
    code = (
        "def {f}({v}):\n    {doc}\n    {w} = {v} * 2\n    return {w}\n{m} = mystery(df.a, {f})\ndf['x'] = {m}"
    )
    first = code.format(f="f", v="v", w="w", m="m", doc="# why")
    second = code.format(f="double", v="value", w="twice", m="made", doc='"""Doubles."""')
    assert (
        lower_python(START + first + END).writes[0].sql
        == lower_python("# Note\n" + START + second + END).writes[0].sql
    )


def test_helpers_of_other_modules_are_followed_on_the_calling_line():
    files = {
        "jobs/lib/money.py": "from ..names import COLUMN\ndef cents(frame):\n    return frame.assign(x=frame[COLUMN] * 100)",
        "jobs/names.py": "import pandas as pd\nCOLUMN = 'amount'\npd.read_csv('a.csv').to_csv('b.csv')",
    }
    write = resolved(
        START + "from jobs.lib import money\ndf = money.cents(df)" + END,
        path="jobs/daily.py",
        modules=files.get,
    )
    assert inputs(write, "x") == {"orders.amount"}
    assert 5 in column(write, "x").inputs[0].lines


@pytest.mark.parametrize(
    ("code", "tables"),
    [
        ("def save(frame, name):\n    frame.to_sql(name, con)\ndef main(day):\n    save(df, 'a')", ["a"]),
        (
            "class Job:\n    def run(self):\n        self.save('a')\n    def save(self, name):\n        df.to_sql(name, con)",
            ["a"],
        ),
        ("@dag\ndef flow():\n    @task\n    def step():\n        df.to_sql('a', con, schema='s')", ["s.a"]),
        (
            "import sys\ndf.to_parquet(f's3://lake/orders/day={sys.argv[1]}/a.parquet')",
            ["s3://lake/orders/day=*/a.parquet"],
        ),
        ("import sys\ndf.to_sql('a' if sys.argv[1] else 'b', con)", ["a", "b"]),
        ("import sys\ndf.to_sql(sys.argv[1], con)", [""]),
        (
            "import click\n@click.command()\n@click.option('--to', default='a')\ndef main(to):\n    df.to_sql(to, con)\nmain()",
            ["a"],
        ),
        ("import os\ndf.to_sql('a' if os.getenv('ENV', 'dev') == 'prod' else 'b', con)", ["a", "b"]),
        ("def main(dry_run=True):\n    if not dry_run:\n        df.to_sql('a', con)", ["a"]),
        ("found = []\nfill(found)\nif not found:\n    raise ValueError\ndf.to_sql('a', con)", ["a"]),
        ("if False:\n    df.to_sql('a', con)", []),
    ],
)
def test_what_is_written(code, tables):
    assert [each.table for each in lower_python(START + code).writes] == tables


def test_a_later_write_replaces_or_adds_to_an_earlier_one():
    first = (
        START
        + "df[['a']].to_sql('out', con, index=False)\ndf[['b']].to_sql('out', con, index=False, if_exists='{}')"
    )
    assert [each.name for each in resolved(first.format("replace")).columns] == ["b"]
    assert [each.name for each in resolved(first.format("append")).columns] == ["a", "b"]


def test_statements_that_give_no_frame_are_scripts():
    (script,) = lower_python(
        "import psycopg2\npsycopg2.connect().cursor().execute('delete from t where a > 1')"
    ).scripts
    assert (script.sql, script.dialect, script.line) == ("delete from t where a > 1", "postgres", 2)


def test_nothing_is_run_and_no_login_is_kept(tmp_path):
    code = f"open({str(tmp_path / 'made')!r}, 'w').write('x')\ndf = pd.read_csv('https://me:hunter2@host/a.csv')\ndf['x'] = f(df.a, 'hunter2')"
    assert "hunter2" not in lower_python(START + code + END).writes[0].sql
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "x = 9 ** 9 ** 9\ny = 'a' * 10 ** 12\nz = f'{1:>999999999}'",
        "x = 'ab'\nfor _ in range(99):\n    x = x + x",
        "x = [1]\nfor _ in range(99):\n    x = [x, x]\ndf['x'] = f(df.a, x)",
        "x = [1]\nfor _ in range(99):\n    x += x",
        "def f(n):\n    return f(n + 1)\nf(0)",
        "s = df.a\nfor _ in range(40):\n    s = s + s\ndf['x'] = s",
        "x = (1,)\nfor _ in range(99):\n    x = (x, x)\ny = {x: 1}",
        "x = [1]\nfor _ in range(99):\n    x.extend(x)",
        "while True:\n    pass",
    ],
)
def test_what_grows_without_end_is_cut_short(code):
    lowering = lower_python(START + code + END)
    assert [each.table for each in lowering.writes] == ["out"] or lowering.problems


def test_bad_python_names_its_line():
    with pytest.raises(BadInput, match="not valid Python") as caught:
        lower_python("x = 1\ndef (")
    assert caught.value.line == 2
