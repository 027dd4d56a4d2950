"""The container files and the manual's GitHub workflow, as far as they run without Docker or GitHub."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from waitress.adjustments import Adjustments
from waitress.proxy_headers import proxy_headers_middleware

from lineage_web.management.diff_output.markdown import MARKER

ROOT = Path(__file__).parents[1]
# Lists the comments through the filter given, as `gh api --jq` does, and records any other call.
GH = """#!/bin/sh
case "$*" in
  *--jq*) for filter; do :; done; jq -r "$filter" comments.json ;;
  *) echo "$*" >> calls ;;
esac
"""


def test_the_image_has_every_warehouses_driver():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (installed,) = re.findall(r"^ARG EXTRAS=(.*)", (ROOT / "Dockerfile").read_text(), re.M)
    assert set(installed.split(",")) == extras.keys() - {"dev", "mcp"}


def test_under_compose_a_user_has_the_address_that_the_proxy_saw():
    web = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["web"]
    assert all(port.startswith("127.0.0.1:") for port in web["ports"])
    given = dict(each.removeprefix("--").split("=") for each in web["command"] if "proxy" in each)
    options = Adjustments(**{name.replace("-", "_"): value for name, value in given.items()})
    server = proxy_headers_middleware(
        lambda request, _: request["REMOTE_ADDR"], options.trusted_proxy, 1, options.trusted_proxy_headers
    )
    request = {"REMOTE_ADDR": "172.18.0.1", "HTTP_X_FORWARDED_FOR": "192.0.2.1, 198.51.100.7"}
    assert server(request, None) == "198.51.100.7"


@pytest.mark.parametrize(
    ("own", "call"),
    [(True, "--method PATCH repos/o/r/issues/comments/1"), (False, "repos/o/r/issues/7/comments")],
)
def test_the_workflow_edits_only_its_own_comment(tmp_path, own, call):
    if not shutil.which("jq"):
        pytest.skip("jq is missing")
    (workflow,) = re.findall(
        r"^name: lineage\n.*?(?=^```)", (ROOT / "docs/guide/diff.md").read_text(), re.M | re.S
    )
    (step,) = (
        each for each in yaml.safe_load(workflow)["jobs"]["lineage"]["steps"] if "gh " in each.get("run", "")
    )
    bot = "github-actions[bot]"
    said = [(bot, MARKER if own else "Lint"), (bot, "Coverage"), ("someone", MARKER)]
    comments = [{"id": id, "user": {"login": by}, "body": body} for id, (by, body) in enumerate(said, 1)]
    for name, text in {"gh": GH, "comments.json": json.dumps(comments), "diff.md": MARKER}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "gh").chmod(0o700)
    variables = {
        "RUNNER_TEMP": ".",
        "GITHUB_STEP_SUMMARY": "summary",
        "GITHUB_REPOSITORY": "o/r",
        "NUMBER": "7",
    }
    variables["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / "calls").read_text() == f"api --silent {call} --field body=@./diff.md\n"
