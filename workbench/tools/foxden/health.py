"""Health checks of the FabricNode and of the Ollama model in `config.yaml`, for `workbench doctor`."""

from workbench.calls.health import Check
from workbench.calls.secrets import mask
from workbench.errors import WorkbenchError
from workbench.models.health import ollama_checks
from workbench.tools.foxden import configuration
from workbench.tools.foxden.node.client import Node
from workbench.tools.foxden.plan import by_model


def checks() -> list[Check]:
    try:
        config = configuration.load()
        urls = config.fabric_node
        if not urls.data_url:
            return [
                Check(
                    "FOXDEN",
                    "missing",
                    "set WORKBENCH_FOXDEN_DATA_URL, or fabric_node.data_url in config.yaml",
                )
            ]
        spec = by_model.choose(config, None) if config.agent.mode == "ollama" else None
    except WorkbenchError as error:
        return [Check("FOXDEN", "failed", str(error))]
    return [
        _service("data", urls.data_url, "DATA"),
        _service("catalog", urls.catalog_url, "CATALOG"),
        _service("notifications", urls.notification_url, "NOTIFY"),
        *(ollama_checks(spec) if spec else []),
    ]


def _service(title: str, url: str, setting: str) -> Check:
    name, node = f"FOXDEN {title}", Node(impatient=True)
    if not url:
        return Check(name, "missing", f"WORKBENCH_FOXDEN_{setting}_URL is not set")
    try:
        status = node.health(url)
    except WorkbenchError as error:
        return Check(name, "failed", str(error))
    if status != "ok":
        return Check(
            name, "failed", f"{mask(url)} does not report that it is well. Tell the node's operator."
        )
    return Check(name, "ok", f"{mask(url)} answers{' (a stand-in)' * node.stand_in}")
