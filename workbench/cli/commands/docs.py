"""`workbench docs`: index, add, list, remove, sync, inspect, search and ask."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from workbench import settings
from workbench.cli import common
from workbench.cli.commands import ask as asking
from workbench.errors import UsageError


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Search documentation, and get answers that cite it.")
    for command in (ask, search, index, add, remove, sync, inspect):
        group.command()(command)
    group.command("list")(list_added)
    app.add_typer(group, name="docs")


def ask(
    words: asking.Words = None,
    question: asking.Question = None,
    model: common.Model = None,
    session_id: common.SessionId = None,
    wait: asking.Wait = True,
    json: common.Json = False,
) -> None:
    """Answer a question from the documents."""
    asking.ask(words, question, model, session_id, route="docs", wait=wait, json=json)


def search(
    question: Annotated[list[str], typer.Argument(help="What to look for.", show_default=False)],
    k: Annotated[int, typer.Option("-k", help="How many passages.")] = 5,
    wait: asking.Wait = True,
    json: common.Json = False,
) -> None:
    """Show the passages that best match a question. No language model is used."""
    from workbench.tools import docs

    found = docs.search(" ".join(question), k, wait=wait)
    for notice in found.notices:
        common.tell(notice)
    if json:
        common.say_json([passage.to_dict() for passage in found])
    else:
        common.say(str(found))


def index(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="Your documents, remembered from now on. Default: WORKBENCH_DOCS_DIR, else resources/.",
        ),
    ] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Discard the index first.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Stop using the remembered folder.")] = False,
    json: common.Json = False,
) -> None:
    """Index what has changed in a folder of Markdown, reStructuredText, text, HTML, PDF, Word and notebooks."""
    from workbench.tools import docs
    from workbench.tools.docs import library

    if forget:
        if folder:
            raise UsageError("Give a folder or --forget, not both.")
        library.remember(None)
    status = docs.index(folder, rebuild=rebuild)
    if (named := settings.setting("WORKBENCH_DOCS_DIR")) and str(
        Path(named).expanduser().resolve()
    ) != status.folder:
        common.tell(f"Searches use {named} for as long as WORKBENCH_DOCS_DIR names it.")
    if json:
        common.say_json(status.to_dict())
    else:
        common.say(str(status))


def add(
    files: Annotated[list[Path], typer.Argument(help="Documents from anywhere.", show_default=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of an added file of the same name.")
    ] = False,
    json: common.Json = False,
) -> None:
    """Add single files to the index. Later edits to them are seen."""
    from workbench.tools import docs

    skipped = docs.add(files, replace=replace).skipped
    for file in docs.added().file:
        if file in skipped:
            common.tell(f"Skipped {file}: {skipped[file]}.")
    list_added(json)


def list_added(json: common.Json = False) -> None:
    """List the added files, and where each came from."""
    from workbench.tools import docs

    files = docs.added()
    if json:
        common.say_json(files.to_dict("records"))
    elif files.empty:
        common.say("No file is added. `workbench docs inspect` lists the rest of the index.")
    else:
        width = files.file.str.len().max()
        common.say(
            "\n".join(
                f"{file:{width}}  {state}  {original}".rstrip() for file, original, state in files.values
            )
        )


def remove(
    files: Annotated[
        list[str], typer.Argument(help="Names from `docs list`, or the originals' paths.", show_default=False)
    ],
    json: common.Json = False,
) -> None:
    """Take added files out of the index. The originals are not touched."""
    from workbench.tools import docs

    docs.remove(files)
    list_added(json)


def sync(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[URL]...", help="Default: the PanDA and FOXDEN documentation, and all synced before."
        ),
    ] = None,
    json: common.Json = False,
) -> None:
    """Clone or update git repositories of documents, and index them."""
    from workbench.tools import docs

    outcomes = docs.sync(urls or ())
    for outcome in outcomes:
        if outcome.problem:
            common.tell(f"Could not fetch {outcome.url}. {outcome.problem}")
        elif not json:
            common.say(f"{outcome.url} is at {outcome.commit}, in {outcome.folder}.")
    if json:
        common.say_json([dataclasses.asdict(outcome) for outcome in outcomes])
    else:
        common.say(str(docs.status()))
    if any(outcome.problem for outcome in outcomes):
        raise typer.Exit(1)


def inspect(
    dump: Annotated[bool, typer.Option("--dump", help="Also print every passage.")] = False,
    json: common.Json = False,
) -> None:
    """Show what is indexed."""
    from workbench.tools import docs

    status = docs.status()
    passages = docs.dump() if dump else []
    if json:
        common.say_json(
            status.to_dict() | ({"dump": [passage.to_dict() for passage in passages]} if dump else {})
        )
        return
    common.say(str(status))
    if status.files.empty:
        common.say("Nothing is indexed yet. The first question, or `workbench docs index`, does that.")
        return
    common.say("\nPassages  Origin    File")
    common.say("\n".join(f"{count:8}  {origin:8}  {file}" for origin, file, count, _ in status.files.values))
    if status.ignored:
        common.say("\n".join(f"{'-':>8}  ignored   {file}" for file in status.ignored))
    if passages:
        common.say(f"\n{docs.Results(passages)}")
