"""Compiling Jinja source, with the sandbox's checks and the file's line numbers woven in."""

from collections.abc import Iterator
from itertools import islice
from types import TracebackType
from typing import Any

from jinja2 import Template, nodes
from jinja2.runtime import Macro
from jinja2.utils import missing
from jinja2.visitor import NodeTransformer

from ingest.readers.shared.jinja.limits import MAX_TOKENS, LimitExceeded, check_size
from ingest.readers.shared.jinja.lines import mark
from ingest.readers.shared.jinja.sandbox import Sandbox

_MACRO = "the_macro"


class Script:
    """A template that gives text. With `numbered`, the text carries marks for `lines.align`."""

    def __init__(self, sandbox: Sandbox, source: str, numbered: bool = False) -> None:
        self._sandbox = sandbox
        self._line = 1
        self._pieces, self._template = _prepared(sandbox, source, numbered)

    def render(self) -> str:
        if self._template:
            return self._sandbox.budget.join(self._template.root_render_func(self._template.new_context()))
        return self._sandbox.budget.join(self._run_pieces())

    def line_of(self, error: BaseException) -> int:
        return failing_line(self._template, error.__traceback__) if self._template else self._line

    def _run_pieces(self) -> Iterator[str]:
        for piece in self._pieces or ():
            if isinstance(piece, nodes.TemplateData):
                yield piece.data
            elif isinstance(piece, nodes.Call) and isinstance(piece.node, nodes.Name):
                self._line = piece.lineno
                arguments = [argument.as_const() for argument in piece.args]
                named = {keyword.key: keyword.value.as_const() for keyword in piece.kwargs}
                function = self._sandbox.lookup(piece.node.name)
                if function is missing:
                    yield self._sandbox.missing_macro(piece.node.name, [*arguments, *named.values()])
                else:
                    yield str(function(*arguments, **named))


def _prepared(
    sandbox: Sandbox, source: str, numbered: bool
) -> tuple[list[nodes.Expr] | None, Template | None]:
    if not (prepared := sandbox.compiled.get((source, numbered))):
        tree = _parse(sandbox, source)
        if numbered:
            _number_lines(tree.body)
        # Most models only call ref, source and config, and compiling costs ten times what running does.
        pieces = _plain_pieces(tree)
        prepared = pieces, _compile(sandbox, tree) if pieces is None else None
        sandbox.compiled[source, numbered] = prepared
    return prepared


def compile_macro(sandbox: Sandbox, source: str) -> tuple[Macro, Template]:
    tree = _parse(sandbox, source)
    definition = next(tree.find_all(nodes.Macro))
    # Under its own name it would call itself directly, and miss its own `return`.
    definition.name = _MACRO
    template = _compile(sandbox, nodes.Template([definition], lineno=1))
    return getattr(template.make_module(), _MACRO), template


def failing_line(template: Template, traceback: TracebackType | None) -> int:
    line = 1
    while traceback:
        if traceback.tb_frame.f_globals.get("__jinja_template__") is template:
            line = template.get_corresponding_lineno(traceback.tb_lineno)
        traceback = traceback.tb_next
    return line


def _parse(sandbox: Sandbox, source: str) -> nodes.Template:
    check_size(len(source))
    if len(source) > MAX_TOKENS and next(islice(sandbox.lex(source), MAX_TOKENS, None), None):
        raise LimitExceeded(f"the template has over {MAX_TOKENS:,} tokens of Jinja")
    return sandbox.parse(source)


def _compile(sandbox: Sandbox, tree: nodes.Template) -> Template:
    return sandbox.from_string(_Checks().visit(tree).set_environment(sandbox))


def _plain_pieces(tree: nodes.Template) -> list[nodes.Expr] | None:
    if not all(isinstance(statement, nodes.Output) for statement in tree.body):
        return None
    pieces = [piece for output in tree.find_all(nodes.Output) for piece in output.nodes]
    return pieces if all(map(_is_plain, pieces)) else None


def _is_plain(piece: nodes.Expr) -> bool:
    if isinstance(piece, nodes.Call):
        literals = (nodes.Const, nodes.List, nodes.Dict, nodes.Pair, nodes.Keyword)
        return (
            isinstance(piece.node, nodes.Name)
            and piece.node.name in ("ref", "source", "config", "doc")
            and not (piece.dyn_args or piece.dyn_kwargs)
            and all(isinstance(node, literals) or node is piece.node for node in piece.find_all(nodes.Node))
        )
    return isinstance(piece, nodes.TemplateData)


def _number_lines(body: list[Any]) -> None:
    """Only what goes straight to the output is marked: captured text may be compared or cut up."""
    for statement in body:
        if isinstance(statement, nodes.Output):
            statement.nodes = [marked for piece in statement.nodes for marked in _numbered(piece)]
        elif isinstance(statement, nodes.If | nodes.For | nodes.With):
            for part in ("body", "elif_", "else_"):
                _number_lines(getattr(statement, part, []))


def _numbered(piece: nodes.Expr) -> list[nodes.Expr]:
    if isinstance(piece, nodes.TemplateData):
        lines = enumerate(piece.data.split("\n"), piece.lineno)
        return [nodes.TemplateData("\n".join(mark(n) + line for n, line in lines), lineno=piece.lineno)]
    first_line = min(node.lineno or piece.lineno for node in (piece, *piece.find_all(nodes.Node)))
    return [nodes.TemplateData(mark(first_line), lineno=piece.lineno), piece]


def _filter(name: str, subject: nodes.Expr, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(subject, name, list(arguments), [], None, None, lineno=subject.lineno)


class _Checks(NodeTransformer):
    """Routes what the sandbox cannot intercept through filters of its own."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        assert isinstance(node.iter, nodes.Expr)
        node.iter = _filter("<turns>", node.iter)
        return node

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        self.generic_visit(node)
        node.nodes = [n if isinstance(n, nodes.TemplateData) else _filter("<printed>", n) for n in node.nodes]
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _filter("<concat>", nodes.List(node.nodes, lineno=node.lineno))

    def visit_Tuple(self, node: nodes.Tuple) -> nodes.Node:
        self.generic_visit(node)
        return _filter("<weighed>", node) if node.ctx == "load" else node

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if not isinstance(node.arg, nodes.Slice):
            return node
        bounds = (node.arg.start, node.arg.stop, node.arg.step)
        return _filter("<slice>", node.node, *(bound or nodes.Const(None) for bound in bounds))

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        links = [
            _filter("<compare>", left, nodes.Const(operand.op), operand.expr)
            for left, operand in zip(lefts, node.ops, strict=False)
        ]
        chain: nodes.Expr = links[0]
        for link in links[1:]:
            chain = nodes.And(chain, link, lineno=node.lineno)
        return chain
