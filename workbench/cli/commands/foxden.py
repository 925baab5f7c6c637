"""`workbench foxden`: the FabricNode agent's command line."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli import common, signatures
from workbench.errors import UsageError

if TYPE_CHECKING:
    from workbench.tools.foxden import Answer
    from workbench.tools.foxden.configuration import Config


def register(app: typer.Typer) -> None:
    group = typer.Typer(cls=signatures.tool_group("foxden"), callback=foxden, invoke_without_command=True)
    group.command()(preview)
    app.add_typer(group, name="foxden", subcommand_metavar="[COMMAND]")


def _option(name: str, text: str) -> typer.models.OptionInfo:
    """Go programs take their flags with one dash or two."""
    return typer.Option(f"--{name}", f"-{name}", help=text, show_default=False)  # type: ignore[no-any-return]


def foxden(
    context: typer.Context,
    query: Annotated[str | None, _option("query", "One question. Without it, you are prompted.")] = None,
    yes: Annotated[bool, _option("yes", "Publish processed datasets without asking.")] = False,
    output_format: Annotated[str | None, _option("output-format", "stdout, table or json.")] = None,
    log_level: Annotated[str | None, _option("log-level", "off, info, debug or trace, on stderr.")] = None,
    config: Annotated[str | None, _option("config", "The settings file; by default config.yaml.")] = None,
    model: Annotated[
        str | None, typer.Option(help="A model, as provider:name or an alias, or heuristic.")
    ] = None,
    processor: Annotated[
        str | None, typer.Option(help="A notebook or FILE.py:FUNCTION to process with.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Ask FOXDEN or a FabricNode about datasets in plain English, and download or process them.

    Exits with 1 for a bad configuration, or if the question or an action of --query fails.
    """
    if context.invoked_subcommand:
        return
    from workbench.calls import log
    from workbench.tools.foxden import configuration, loader, questions
    from workbench.tools.foxden.actions import processors
    from workbench.tools.foxden.plan import by_model

    try:
        settings = configuration.load(
            config, log_level=log_level, output_format="json" if as_json else output_format
        )
        if settings.log_level:
            log.set_level(settings.log_level)
        if config is None and configuration.is_passed_over():
            log.info(
                "config.yaml has no fabric_node section, and is not read. To use it, add --config config.yaml."
            )
        with configuration.using(settings):
            address, spec = loader.source().address, by_model.choose(settings, model)
        with contextlib.redirect_stdout(sys.stderr):
            processors.processor_of(processor)
    except UsageError as error:
        common.tell(f"workbench: {error}")
        raise typer.Exit(1) from None
    log.info(f"Asking {address} {f'with {spec.label}' if spec else 'in heuristic mode, without a model'}.")

    def agree(preview: str) -> bool:
        common.tell(preview)
        if not yes and query:
            common.tell("Not published. Add --yes to publish.")
        return yes or (not query and (_prompt("Publish? [y/N] ") or "").lower() in ("y", "yes"))

    earlier: list[Answer] = []
    for question in [query] if query else _questions():
        try:
            # What a processor prints must not get into the answer.
            with configuration.using(settings), contextlib.redirect_stdout(sys.stderr):
                answer = questions.respond(
                    question, earlier, model=model, allow_actions=True, processor=processor, yes=agree
                )
        except UsageError as error:
            common.tell(f"workbench: {error}")
            if query:
                raise typer.Exit(1) from None
            continue
        _show(answer, settings)
        if query and answer.status == "error":
            raise typer.Exit(1)
        earlier = earlier if answer.error else [*earlier, answer][-questions.REMEMBERED :]


def preview(
    path: Annotated[str, typer.Argument(help="An HDF5, NeXus, detector image, SPEC or text file.")],
    item: Annotated[
        str | None, typer.Option(help="An HDF5 path, or a SPEC scan and column such as 12/ic1.")
    ] = None,
    frame: Annotated[int | None, typer.Option(help="Which frame of a stack, from 0.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Save the plot as this PNG, PDF or SVG file.")] = None,
    as_json: common.Json = False,
) -> None:
    """Show what a data file holds, without reading it whole."""
    from workbench.tools.foxden.previews import api

    if plot and (
        plot.suffix.lower() not in (".png", ".pdf", ".svg") or plot.resolve() == Path(path).resolve()
    ):
        raise UsageError(f"The plot cannot be saved as {plot}. Name a new .png, .pdf or .svg file.")
    found = api.preview(path, item, frame)
    common.say_record(found, as_json=as_json, markdown=False)
    if plot:
        found.figure().savefig(plot)
        common.tell(f"The plot is in {plot}.")


def _questions() -> Iterator[str]:
    common.tell("Ask about datasets. Type exit to leave.")
    while (line := _prompt("foxden> ")) is not None and line.lower() not in ("exit", "quit"):
        if line:
            yield line


def _prompt(text: str) -> str | None:
    """A line that the person typed, or None at the end of input. The prompt stays out of a piped stdout."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (it gives `input` editing and a history)
    else:
        print(text, end="", file=sys.stderr, flush=True)
        text = ""
    try:
        return input(text).strip()
    except EOFError:
        common.tell("")
        return None


def _show(answer: "Answer", settings: "Config") -> None:
    from workbench.calls import log

    if settings.output.format == "json":
        common.say_json(answer.to_dict())
    elif not answer.error:
        common.say(answer.render(settings.output.format, settings.agent.max_rows))
    if answer.download and answer.download.entries:
        log.info("For a dataset's data files, run: workbench foxden fetch --did DID")
    if answer.error:
        common.tell(f"workbench: {answer.error}")
    sys.stdout.flush()
