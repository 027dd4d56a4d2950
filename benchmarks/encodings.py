"""How many small SQL and CSV files are decoded right, by encoding: python -m benchmarks.encodings"""
# ruff: noqa: RUF001, E501

from collections import Counter
from collections.abc import Iterator
from itertools import product

from ingest.readers.shared.files import BadInput, decode

# The first of each language's texts are one word, the least evidence that a file can give.
TEXTS = {
    "cp1252": [
        "café", "Übersicht", "größe", "año", "São Paulo", "Umsätze", "coût", "Göteborg", "naïve", "£", "€",
        "Ærø", "città", "m²", "février", "Müller’s", "Net revenue – EMEA", "“Gold” customers", "Ação",
        "Chiffre d'affaires réalisé à ce jour", "Übersicht der Erlöse für März", "Facturación por país y año",
        "Försäljning per månad", "Preço médio à vista", "Bénéfice après impôts (€)", "Größe ändern",
    ],
    "cp1251": [
        "Выручка", "заказы", "Москва", "итого", "НДС", "Клиенты", "сумма", "Отчёт", "Продажи по регионам",
        "Выручка за месяц", "количество заказов", "Средний чек, руб.", "Виручка за місяць", "Приходи по месеци",
        "Не удалось загрузить данные из источника",
    ],
    "cp932": [
        "売上", "顧客", "注文", "東京", "合計金額", "ダッシュボード", "月次売上", "売上の概要", "店舗別の売上高",
        "顧客マスタ", "受注データ", "ユーザー数", "データの読み込みに失敗しました", "前年同月比（％）", "表示名",
    ],
}  # fmt: skip
UNICODE_ONLY = [
    "plain",
    "📈 Revenue",
    "收入概览",
    "매출",
    "Przychód łączny",
    "Έσοδα",
    "الإيرادات",
    "┌──┐ → ✓",
    "ยอดขาย",
]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_COLUMNS = "".join(f"    sum(o.amount_{number}) / 100.0 as total_{number},\n" for number in range(120))
FILES = [
    "select '{0}' as a",
    "-- {0}\nselect id, amount from shop.orders;\n",
    'create table "{0}" (id int, "{1}" text);\r\n',
    "create view v as\nselect o.id, case when o.kind = '{0}' then 1 else 0 end as hit\nfrom shop.orders o;\n",
    "create table t as\nselect\n" + _COLUMNS + "    '{0}' as label\nfrom shop.orders o\ngroup by label;\n",
    "dashboard,tile,sql\nSales,{0},select sum(amount) from shop.orders\n",
    'dashboard;tile;sql\r\n{0};{1};"select count(*) from orders"\r\n{0};Orders;select 1\r\n',
    "dataset,check,status,period,message\n" + "dwh.orders,unique,pass,2024-03-21,\n" * 90 + "a,b,fail,2024-03-22,{0}\n",
    "dataset\tperiod\tloaded_at\terror\n{0}\t2024-03-21\t2024-03-22 06:00\t{1}\n",
    "nodes:\n  - name: shop.orders\n    owner: {0}\n    holds: {1}\n",
]  # fmt: skip


def cases() -> Iterator[tuple[str, str]]:
    """Each is an encoding and a file's text."""
    for legacy, texts in (*TEXTS.items(), ("", UNICODE_ONLY)):
        for file, pair in product(FILES, zip(texts, texts[1:] + texts[:1], strict=True)):
            for encoding in [legacy, *UNICODE] if legacy else UNICODE:
                yield encoding, file.format(*pair)


def reads_right(encoding: str, text: str) -> bool:
    try:
        return decode(text.encode(encoding)) == text.replace("\r\n", "\n")
    except BadInput:
        return False


if __name__ == "__main__":
    results = Counter((encoding, reads_right(encoding, text)) for encoding, text in cases())
    for encoding in (*UNICODE, *TEXTS):
        right = results[encoding, True]
        print(f"{encoding:10} {right} of {right + results[encoding, False]}")
