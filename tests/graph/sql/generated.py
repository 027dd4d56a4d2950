"""Seeded scripts for DuckDB that end by creating the table `result`, with one right answer each."""

from itertools import count

TABLES = {
    "a": ("k", "x", "y", "a1"),
    "b": ("k", "x", "z", "b1"),
    "c": ("j", "y", "w", "c1"),
}


class Generator:
    """Each method that makes a query gives its text and its columns' names."""

    def __init__(self, random):
        self.random = random
        self.relations = dict(TABLES)
        self.numbers = count()
        self.shadows = random.random() < 0.5
        """Whether aliases may be called like source columns."""

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, items, most):
        return self.random.sample(list(items), self.random.randint(1, min(most, len(items))))

    def script(self):
        statements = []
        if self.random.random() < 0.3:
            text, columns = self.query(1)
            statements.append(f"create or replace temp table scratch as {text}")
            statements += [self.change(columns) for _ in range(self.pick(1, 2))]
            self.relations = {"scratch": columns, "a": TABLES["a"]}
        return ";\n".join([*statements, f"create or replace table result as {self.query(2)[0]}"])

    def change(self, columns):
        own = [f"scratch.{column}" for column in columns]
        table = self.pick(*TABLES)
        other = [f"o.{column}" for column in TABLES[table]]
        column, key = self.pick(*columns), self.pick(*own)
        items = f"{self.pick(*other)} as id, max({self.value(other)}) as v"
        one_per_key = f"(select {items} from {table} o group by 1) s"
        return self.pick(
            f"update scratch set {column} = {self.value(own)}",
            f"update scratch set {column} = {self.value(own)} where {self.condition(own)}",
            f"update scratch set {column} = s.v from {one_per_key} where s.id = {key}",
            f"delete from scratch where {self.condition(own)}",
            f"delete from scratch using {table} o where {self.pick(*other)} = {key}",
            f"insert into scratch ({column}) select {self.value(other)} from {table} o",
            f"merge into scratch using {one_per_key} on s.id = {key} when matched and s.v > 1 "
            f"then update set {column} = s.v "
            f"when not matched then insert ({self.pick(*columns)}) values (s.id)",
        )

    def query(self, depth):
        forms = [self.select] * 4 + [self.star, self.grouped, self.grouped]
        if depth:
            forms += [self.with_cte, self.with_cte, self.set_operation, self.reshaped, self.recursive]
        return self.pick(*forms)(depth)

    def with_cte(self, depth):
        text, columns = self.query(depth - 1)
        name, outer = self.pick(self.name("q"), "a"), self.relations
        self.relations = {**outer, name: columns}
        body, result = self.query(depth - 1)
        self.relations = outer
        return f"with {name} as ({text}) select * from ({body})", result

    def set_operation(self, depth):
        (left, names), (right, others) = self.query(depth - 1), self.query(depth - 1)
        if self.random.random() < 0.25:
            return f"({left}) union all by name ({right})", tuple(dict.fromkeys(names + others))
        matched = ", ".join(self.pick(*others) for _ in names)
        operator = self.pick("union", "union all", "union all", "except", "except all", "intersect")
        return f"({left}) {operator} select {matched} from ({right})", names

    def recursive(self, depth):
        source, columns = self.sources(0)
        name, first = self.name("r"), ", ".join(self.value(columns) for _ in range(3))
        step = ", ".join(self.pick("p", "q", "r") for _ in range(3))
        return (
            f"with recursive {name} (p, q, r, n) as (select {first}, 0 from {source} "
            f"union all select {step}, n + 1 from {name} where n < 3) select p, q from {name}",
            ("p", "q"),
        )

    def reshaped(self, depth):
        source, columns = self.sources(depth)
        items = ", ".join(f"{self.value(columns)} as {name}" for name in "pqr")
        inner = f"(select {items} from {source})"
        return self.pick(
            (f"select * from {inner} pivot (sum(q) for r in (1 as one, 2 as two))", ("p", "one", "two")),
            (f"select p from {inner} unpivot (v for part in (q, r))", ("p",)),
            (f"select p, v from {inner} unpivot include nulls (v for part in (q, r))", ("p", "v")),
            (f"select p from {inner}, unnest(range(q % 3)) u (e)", ("p",)),
            (f"select p from (select p, unnest(range(q % 3)) e from {inner})", ("p",)),
            (f"select s.e as p from (select {{'e': q, 'f': r}} as s from {inner})", ("p",)),
            (f"select i.r from (select i from {inner} i)", ("r",)),
            (f"select distinct on (p) q from {inner} order by p, r, q", ("q",)),
            (f"select columns('p|q') + 1 from {inner}", ("p", "q")),
        )

    def item(self, depth):
        alias = self.name("t")
        if depth and self.random.random() < 0.5:
            text, columns = self.query(depth - 1)
            return f"({text}) {alias}", alias, columns
        table = self.pick(*self.relations)
        return f"{table} {alias}", alias, self.relations[table]

    def sources(self, depth):
        text, alias, names = self.item(depth)
        columns = [f"{alias}.{name}" for name in names]
        if self.random.random() < 0.5:
            return text, self.pick(columns, list(names))
        right, other, other_names = self.item(depth)
        theirs = [f"{other}.{name}" for name in other_names]
        side = self.pick("", "left", "right", "full", "semi", "anti")
        shared = sorted(set(names) & set(other_names))
        if side in ("semi", "anti"):
            return f"{text} {side} join {right} on {self.pick(*columns)} = {self.pick(*theirs)}", columns
        bare = sorted(set(names) ^ set(other_names))
        if shared and self.random.random() < 0.4:
            return f"{text} {side} join {right} using ({shared[0]})", [*columns, *theirs, shared[0], *bare]
        return (
            f"{text} {side} join {right} on {self.pick(*columns)} = {self.pick(*theirs)}",
            columns + theirs + bare,
        )

    def value(self, columns, nested=True):
        one, two, three = (self.pick(*columns) for _ in range(3))
        options = [one] * 6 + [
            f"{one} + {two}",
            f"coalesce({one}, {two})",
            f"case when {one} > 1 then {two} else {three} end",
            f"list_sum(list_transform([{one}], lambda e: e * {two}))::int",
        ]
        if nested and "." in one:
            table, alias = self.pick(*self.relations), self.name("s")
            inner, key = (f"{alias}.{self.pick(*self.relations[table])}" for _ in range(2))
            options.append(f"(select max({inner}) from {table} {alias} where {key} = {one})")
            options.append(f"(exists (select * from {table} {alias} where {key} = {one}))::int")
        return self.pick(*options)

    def condition(self, columns):
        table, alias = self.pick(*self.relations), self.name("s")
        inner = f"select {alias}.{self.pick(*self.relations[table])} from {table} {alias}"
        value = self.value(columns, nested=False)
        return self.pick(f"{value} > 0", f"{value} is not null", f"{value} in ({inner})")

    def window(self, columns):
        one, two, three = (self.pick(*columns) for _ in range(3))
        return self.pick(
            f"sum({one}) over (partition by {two})::int",
            f"rank() over (partition by {two} order by {three})",
            f"count(*) filter (where {one} > 1) over (order by {three})",
        )

    def select(self, depth):
        source, columns = self.sources(depth)
        names = tuple(self.some((*("kxy" if self.shadows else ""), *(self.name("v") for _ in range(3))), 4))
        items = [
            f"{self.pick(self.value, self.value, self.value, self.window)(columns)} as {name}"
            for name in names
        ]
        ending = self.pick(
            "",
            "",
            f"where {self.condition(columns)}",
            f"qualify {self.window(columns)} < 3",
            f"order by {self.pick(*columns)}, {', '.join(str(n + 1) for n in range(len(names)))} limit 4",
        )
        return f"select {self.pick('', '', '', 'distinct')} {', '.join(items)} from {source} {ending}", names

    def star(self, depth):
        source, _, names = self.item(depth)
        chosen, new = self.pick(*names), self.name("v")
        return self.pick(
            (f"select * from {source}", names),
            (f"select *, {self.value(names)} as {new} from {source}", (*names, new)),
            (
                f"select * exclude ({chosen}), 1 as {new} from {source}",
                (*(n for n in names if n != chosen), new),
            ),
            (f"select * replace ({self.value(names)} as {chosen}) from {source}", names),
            (
                f"select * rename ({chosen} as {new}) from {source}",
                tuple(new if n == chosen else n for n in names),
            ),
        )

    def grouped(self, depth):
        source, columns = self.sources(depth)
        key, hidden, one, two = (self.pick(*columns) for _ in range(4))
        total = self.pick(f"sum({one})::int", "count(*)", f"max({one}) filter (where {two} > 1)")
        label, name = self.name("g"), self.name("v")
        group = self.pick("1", "all", label, f"{key}, {hidden}", f"rollup ({key}, {hidden})")
        having = self.pick("", "", f"having {name} > 1", f"having min({two}) < 2")
        return f"select {key} as {label}, {total} as {name} from {source} group by {group} {having}", (
            label,
            name,
        )
