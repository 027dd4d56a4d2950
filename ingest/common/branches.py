"""Which repository a checkout belongs to, and whether it has left the main branch."""

from pathlib import Path

from graph.core.facts import Provenance
from ingest.common.git import git

MAIN_BRANCHES = ("main", "master", "trunk")


def provenance_of(top: Path, remote: str, places: tuple[str, ...]) -> Provenance:
    is_whole = _said(top, "rev-parse", "--is-shallow-repository") == "false"
    first = _said(top, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--") if is_whole else ""
    return Provenance(places, remote, first, *_branch(top))


def _branch(top: Path) -> tuple[str, bool]:
    """The main branch if it holds HEAD; else HEAD's own, which is unmerged. Empty where nothing says."""
    current = _said(top, "symbolic-ref", "--quiet", "--short", "HEAD")
    if current in MAIN_BRANCHES:
        return current, False
    every, holding = _branches(top), _branches(top, "--contains", "HEAD")
    # A clone's origin/HEAD is whatever its origin had checked out, so a branch called main outranks it.
    default = _said(top, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD").partition("/")[2]
    main = every.intersection(MAIN_BRANCHES) or {default}
    if merged := main & holding:
        return min(merged), False
    if current or holding:
        return current or (default if default in holding else min(holding)), True
    return (_said(top, "rev-parse", "--short", "HEAD"), True) if main & every else ("", False)


def is_on_another_branch(new: Provenance, old: Provenance) -> bool:
    """Whether a checkout is on another branch than the main one, and than the one that was read before."""
    if not new.branch or new.branch in (old.branch, *MAIN_BRANCHES):
        return False
    return new.unmerged or old.branch in MAIN_BRANCHES


def _branches(top: Path, *only: str) -> set[str]:
    refs = _said(top, "for-each-ref", "--format=%(refname)", *only, "refs/heads", "refs/remotes").split()
    return {ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs} - {"HEAD"}


def _said(top: Path, *arguments: str) -> str:
    return (git(top, *arguments) or b"").decode(errors="replace").strip()
