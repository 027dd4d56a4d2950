"""What one template may cost. The limits are checked as it runs, so they hold on any thread."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

MAX_SECONDS = 10
MAX_STEPS = 500_000
"""Turns of a loop, calls and filters."""
MAX_TOKENS = 500_000
"""Of Jinja in one template: compiling cannot be interrupted."""
MAX_CALL_DEPTH = 50
MAX_SIZE = 8_000_000
"""Characters in a template, in its output, or in any one value."""
MAX_TOTAL_SIZE = 200_000_000
"""Characters in all the values that it makes."""
MAX_NUMBER_BITS = 4096

_ITEM_SIZE = 8
_PADDING = {"center", "ljust", "rjust", "zfill", "to_bytes", "batch", "slice"}
_PADDING_EACH_LINE = {"indent", "expandtabs", "wordwrap", "tojson", "translate"}
_FORMATTING = {"format", "format_map", "strftime", "%"}
_FIELD = re.compile(r"%[^a-zA-Z%]*|\{[^{}]*[{}]")


class LimitExceeded(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self.depth = 0
        self._steps = 0
        self._made = 0
        self._deadline = time.thread_time() + MAX_SECONDS

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise LimitExceeded(f"the template takes over {MAX_STEPS:,} steps (turns of a loop, and calls)")
        if self._steps % 32 == 0:
            self._check_time()

    def made(self, value: Any) -> Any:
        """Count a new value."""
        if isinstance(value, str | bytes | list | tuple):
            size = len(value) if isinstance(value, str | bytes) else len(value) * _ITEM_SIZE
            check_size(size)
            self._made += size
            if self._made > MAX_TOTAL_SIZE:
                raise LimitExceeded(f"the template makes over {MAX_TOTAL_SIZE:,} characters in all")
        return value

    def weigh(self, value: Any) -> int:
        """Roughly a value's length as text. A small list that holds itself many times over is huge."""
        if type(value) is str:
            return len(value)
        size, waiting = 0, [value]
        while waiting:
            item = waiting.pop()
            size += len(item) + 1 if isinstance(item, str | bytes) else _ITEM_SIZE
            if isinstance(item, dict):
                waiting += [*item, *item.values()]
            elif isinstance(item, _CONTAINERS):
                waiting += item
            check_size(size + len(waiting))
        if size > 10_000:
            self._check_time()
        return size

    def check_call(self, name: str, values: list[Any]) -> None:
        """Refuse a filter or method whose result would be huge, before it is made."""
        sizes = [self.weigh(value) for value in values]
        widest = max((abs(value) for value in values[1:] if type(value) is int), default=0)
        if name in _PADDING:
            check_size(widest * _ITEM_SIZE)
        elif name == "sum" and any(isinstance(start, list | tuple) for start in values[1:]):
            # Adding up lists copies the total at every step.
            self._made += sizes[0] ** 2 // 1000
            self.made("")
        elif name == "round":
            _check_bits(widest)
        elif name in _PADDING_EACH_LINE and values:
            lines = values[0].count("\n") + values[0].count("\t") + 1 if name == "indent" else sizes[0]
            check_size(lines * max([widest, *sizes[1:]]) // (1 if name == "indent" else _ITEM_SIZE))
        elif name == "replace" and len(values) > 2:
            check_size(str(values[0]).count(str(values[1])) * sizes[2])
        elif name == "join" and len(values) > 1:
            items, glue = (1, 0) if isinstance(values[0], str) and not isinstance(values[1], str) else (0, 1)
            check_size(len(values[items]) * sizes[glue] if hasattr(values[items], "__len__") else 0)
        elif name in _FORMATTING and values:
            self._check_format(values, sum(sizes[1:]))

    def _check_format(self, values: list[Any], argument_size: int) -> None:
        fields = _FIELD.findall(" ".join(value for value in values[:2] if isinstance(value, str)))
        widths = [int(digits[:12]) for field in fields for digits in re.findall(r"[0-9]+", field)]
        if any("*" in field or field.endswith("{") for field in fields):
            widths += [int(digits[:12]) for digits in re.findall(r"[0-9]+", str(values[1:]))]
        check_size(sum(widths) + len(fields) * argument_size // _ITEM_SIZE)

    def check_operator(self, operator: str, left: Any, right: Any) -> None:
        if isinstance(left, int) and isinstance(right, int):
            if operator == "**":
                _check_bits(left.bit_length() * right)
            elif operator == "*":
                _check_bits(left.bit_length() + right.bit_length())
        elif operator == "*":
            for sequence, times in ((left, right), (right, left)):
                if isinstance(times, int) and isinstance(sequence, str | bytes | list | tuple):
                    check_size(self.weigh(sequence) * times)
        elif operator == "%" and isinstance(left, str):
            self.check_call(operator, [left, right])

    def join(self, chunks: Iterable[str]) -> str:
        kept, size = [], 0
        for chunk in chunks:
            size += len(chunk)
            check_size(size)
            kept.append(chunk)
        return self.made("".join(kept))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work of ours that a template asks for, such as resolving an upstream model."""
        start = time.thread_time()
        try:
            yield
        finally:
            self._deadline += time.thread_time() - start

    def _check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise LimitExceeded(f"the template takes over {MAX_SECONDS} seconds")


_CONTAINERS: tuple[type[Iterable[Any]], ...] = (
    list,
    tuple,
    set,
    type({}.values()),
    type({}.items()),
    type({}.keys()),
)


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise LimitExceeded(f"the template makes a value of over {MAX_SIZE:,} characters")


def _check_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise LimitExceeded(f"the template makes a number of over {MAX_NUMBER_BITS:,} bits")
