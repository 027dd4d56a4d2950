"""Options and environment variables. A default names a table or a path, and decides no condition."""

from typing import Any

from ingest.readers.dataframes.python.values import FUNCTIONS, Default, Unknown, Value, function, is_plain


def setting(name: Any, default: Any) -> Any:
    return (
        Default(default)
        if isinstance(default, str) and default and is_plain(default)
        else Unknown("a setting", name, default)
    )


def _variable(flags: tuple[str, ...]) -> str:
    """That of `"-d", "--dry-run"` is `dry_run`."""
    return min(flags, key=lambda flag: (flag[0] == "-", flag[:2] != "--")).lstrip("-").replace("-", "_")


@function("click.option", "click.argument")
class Option(Value):
    def __init__(self, *flags: str, default: Any = None, **_: Any) -> None:
        self.name, self.value = _variable(flags), setting(flags, default)


@Option.method("decorate")
def _decorate(own: Option, command: Any) -> Any:
    getattr(command, "defaults", {})[own.name] = own.value
    return command


@function("argparse.ArgumentParser")
class Arguments(Value):
    """A parser, and what it parses."""

    def __init__(self, *_: Any, **__: Any) -> None:
        self.values: dict[str, Any] = {}

    def attribute(self, name: str) -> Any:
        return self.values[name] if name in self.values else super().attribute(name)


@Arguments.method("add_argument")
def _add_argument(own: Arguments, *flags: str, dest: str = "", default: Any = None, **more: Any) -> None:
    meaning = [more.get(name) for name in ("action", "const", "type")]
    own.values[dest or _variable(flags)] = setting((flags, meaning), default)


Arguments.methods["parse_args"] = lambda own, *_: own
Arguments.methods["parse_known_args"] = lambda own, *_: (own, [])
FUNCTIONS["os.getenv"] = FUNCTIONS["os.environ.get"] = lambda key, default=None: setting(key, default)
