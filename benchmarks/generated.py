"""Generated SQL, the same for a given size."""

import random
from pathlib import Path

COLUMNS = 30
LAYERS = 10


def write_warehouse(folder: Path, models: int) -> Path:
    """Layers of models with 30 columns, each joining two of the layer before. Returns one model's file."""
    chance = random.Random(models)
    width = models // LAYERS
    names = [f"c{n}" for n in range(1, COLUMNS)]
    definition = ", ".join(["id int primary key", *(f"{name} int" for name in names)])
    below = [f"raw.t{n}" for n in range(max(2, width // 4))]
    folder.mkdir(parents=True)
    (folder / "raw.sql").write_text("".join(f"create table {table} ({definition});\n" for table in below))
    for layer in range(LAYERS):
        (folder / f"l{layer}").mkdir()
        made = [f"l{layer}.m{layer}_{n}" for n in range(width)]
        for table in made:
            left, right = chance.sample(below, 2)
            items = ",\n  ".join(_item(name, chance) for name in names)
            (folder / f"{table.replace('.', '/')}.sql").write_text(
                f"create table {table} as\nwith base as (select * from {left} where c1 > {layer})\n"
                f"select\n  a.id,\n  {items}\nfrom base a\nleft join {right} b on b.id = a.id\n"
            )
        below = made
    return folder / f"l{LAYERS // 2}" / f"m{LAYERS // 2}_0.sql"


def _item(name: str, chance: random.Random) -> str:
    return chance.choices(
        [f"a.{name}", f"b.{name}", f"a.{name} + coalesce(b.{name}, 0) as {name}"], weights=[6, 2, 2]
    )[0]


def wide_star_models(count: int = 20, columns: int = 120) -> tuple[list[str], dict[str, dict[str, str]]]:
    """Models in dbt's usual style, which pass `select *` through a chain of CTEs, and their schema."""
    schema = {
        f"raw.t{n}": {"id": "int"} | {f"t{n}_c{c}": "int" for c in range(columns // 2)}
        for n in range(count + 1)
    }
    models = [
        f"create table mart.m{n} as with a as (select * from raw.t{n}), b as (select * from raw.t{n + 1}), "
        f"joined as (select * from a left join b using (id)), "
        f"scored as (select *, t{n}_c1 + t{n + 1}_c1 as score from joined where t{n}_c2 > 0), "
        f"ranked as (select *, row_number() over (partition by id order by score) as nth from scored), "
        f"final as (select * from ranked where nth = 1) select * from final"
        for n in range(count)
    ]
    return models, schema


def write_dbt_repo(folder: Path, models: int) -> Path:
    """As `write_warehouse`, with refs, macros, a variable, and YAML for every ten models."""
    chance = random.Random(models)
    width = models // LAYERS
    names = [f"c{n}" for n in range(1, COLUMNS)]
    raw = [f"t{n}" for n in range(max(2, width // 4))]
    columns = "".join(f"\n          - name: {name}" for name in ("id", *names))
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nvars: {floor: 0}\n",
        "profiles.yml": "shop: {target: prod, outputs: {prod: {type: postgres, dbname: db, schema: main}}}\n",
        "macros/cents.sql": "{% macro cents(x) %}round({{ x }} * 100){% endmacro %}\n",
        "models/sources.yml": "sources:\n  - name: raw\n    tables:"
        + "".join(f"\n      - name: {table}\n        columns:{columns}" for table in raw),
    }
    below = [f"source('raw', '{table}')" for table in raw]
    for layer in range(LAYERS):
        made = [f"m{layer}_{n}" for n in range(width)]
        for number, model in enumerate(made):
            left, right = chance.sample(below, 2)
            items = ",\n  ".join(_item(name, chance) for name in names)
            files[f"models/l{layer}/{model}.sql"] = (
                "{{ config(materialized='table') }}\n"
                f"with base as (select * from {{{{ {left} }}}} where c1 > {{{{ var('floor') }}}})\n"
                f"select\n  a.id,\n  {items},\n  {{{{ cents('a.c1') }}}} as cents\n"
                f"from base a\nleft join {{{{ {right} }}}} b on b.id = a.id\n"
            )
            described = f"models/l{layer}/schema{number // 10}.yml"
            files[described] = files.get(described, "models:\n") + (
                f"  - name: {model}\n    description: One row for each id.\n"
                "    columns:\n      - name: id\n        tests: [unique, not_null]\n"
            )
        below = [f"ref('{model}')" for model in made]
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder / "models" / f"l{LAYERS // 2}" / f"m{LAYERS // 2}_0.sql"
