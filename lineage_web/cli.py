"""The `walkback` command: Django's command runner, with the product's own commands in front."""

import atexit
import gc
import os
import sys

from lineage_web.home import switch_to_demo

HELP = """\
Walkback: walk a wrong number back to the hop that broke it.

usage: walkback COMMAND [options]        (walkback COMMAND --help says more)

Start
  demo       Serve a demo shop with four incidents     walkback demo
  serve      Ingest any paths, then serve the page     walkback serve path/to/project
  ingest     Read SQL, dbt, BI exports, checks, loads  walkback ingest models/ tiles.csv
  connect    Test a connection, table by table         walkback connect --warehouse dbt:prod

In an incident
  walk       Follow a number back; rank suspects       walkback walk "Net revenue" --symptom too-high
  probe      Replay it: the cause, and its effect      walkback probe "Net revenue" --period 2024-03-21
  repair     The commands that mend it, in order       walkback repair "Net revenue" --period 2024-03-21
  prevent    The checks that would guard a number      walkback prevent "Net revenue"
  incidents  List, open and work on incidents          walkback incidents --all

Before a change
  impact     Who breaks, and who breaks silently       walkback impact orders.amount_cents --change drop
  diff       Gate a change in code review              walkback diff main HEAD --fail-on silent
  tags       Follow personal data downstream           walkback tags pii
  sql        Trace one SQL file, storing nothing       walkback sql model.sql --dialect postgres

Every day
  sync       Pull the feeds of walkback.yaml now       walkback sync --status
  watch      Record the tiles; alert if they move      walkback watch
  gate       Hold a task while upstream is failing     walkback gate revenue_daily --period 2024-03-21
  coverage   Show where the graph is blind             walkback coverage --min 90
  reconcile  Compare what is written with what ran     walkback reconcile
  export     Write JSON, GraphML, Mermaid or Neo4j CSV walkback export "Net revenue" --format mermaid
  mcp        Answer an agent, over stdio               walkback mcp --allow-probes

For a team
  worker     Run jobs from Redis                       walkback worker
  scheduler  Run feeds, incident rules and alerts      walkback scheduler
  config     Check walkback.yaml and its secrets       walkback config
  alerts     List destinations, or send a test         walkback alerts test on-call
  user       Add a user, or change a role              walkback user on-call --role editor
  token      Issue an API token                        walkback token ci --scope ingest
  audit      Show who did what                         walkback audit --user on-call
  backup     Write all that is stored to one file      walkback backup walkback.backup
  restore    Fill an empty database from a backup      walkback restore walkback.backup
  prune      Apply the retention settings now          walkback prune --dry-run
  purge      Remove a secret, a snapshot or a result   walkback purge --text

Django's own commands work too, such as createsuperuser and changepassword.
"""
_KEEP_RUNNING = {"serve", "demo", "worker", "scheduler", "runserver"}
_NEED_A_DATABASE = {"createsuperuser", "changepassword", "migrate", "showmigrations", "shell", "runserver"}
# Loading Django's apps takes as long as all the rest of these commands.
_NEED_NO_APPS = {"sql"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help") or sys.argv[1:] == ["help"]:
        print(HELP, end="")
        return
    if command in ("--version", "version"):
        from importlib.metadata import version

        print(f"walkback {version('walkback')}")
        return
    if any("\udc80" <= character <= "\udcff" for argument in sys.argv for character in argument):
        _refuse("An argument is not valid UTF-8.")
    if command not in _KEEP_RUNNING:
        # Imports and a project's facts stay alive, and the collector would search them again and again.
        gc.set_threshold(100_000, 50, 100)
    # The collector would also search everything once more as the interpreter ends.
    atexit.register(gc.freeze)
    if command == "demo":
        switch_to_demo()
    os.environ["DJANGO_SETTINGS_MODULE"] = "lineage_web.settings"
    try:
        _run(command)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(command: str) -> None:
    import logging.config

    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands, load_command_class

    try:
        if command in _NEED_NO_APPS:
            logging.config.dictConfig(settings.LOGGING)
        else:
            django.setup()
    except ImproperlyConfigured as error:
        _refuse(str(error))
    if command in _NEED_NO_APPS:
        load_command_class("lineage_web", command).run_from_argv(["walkback", *sys.argv[1:]])
        return
    if command != "help" and command not in get_commands():
        _refuse(f"There is no command {command!r}. See walkback --help.")
    if command in _NEED_A_DATABASE:
        from lineage_web.startup import prepare

        prepare()
    execute_from_command_line(["walkback", *sys.argv[1:]])


def _refuse(message: str) -> None:
    print(f"walkback: {message}", file=sys.stderr)
    sys.exit(2)
