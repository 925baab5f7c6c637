"""Health checks of FOXDEN, the FabricNode and the Ollama model in `config.yaml`, for `workbench doctor`."""

import os

from workbench.calls.health import Check
from workbench.calls.secrets import mask
from workbench.errors import WorkbenchError
from workbench.models.health import ollama_checks
from workbench.tools.foxden import configuration, loader
from workbench.tools.foxden.node.client import Node
from workbench.tools.foxden.plan import by_model
from workbench.tools.foxden.services import access
from workbench.tools.foxden.services.client import DataBookkeeping, DataManagement, MetaData
from workbench.tools.foxden.storage import locations

_NOT_SET_UP = (
    f"set {access.METADATA.how_to_set}; for a FabricNode, "
    "set WORKBENCH_FOXDEN_DATA_URL, or fabric_node.data_url in config.yaml"
)


def checks() -> list[Check]:
    try:
        config = configuration.load()
        urls = config.fabric_node
        has_services = any(map(access.address, access.SERVICES))
        if not urls.data_url and not has_services:
            return [Check("FOXDEN", "missing", _NOT_SET_UP)]
        spec = by_model.choose(config, None) if config.agent.mode == "ollama" else None
        source, mounts = loader.source(), locations.path_map()
    except WorkbenchError as error:
        return [Check("FOXDEN", "failed", str(error))]
    found = []
    if urls.data_url:
        found += [
            _service("data", urls.data_url, "DATA"),
            _service("catalog", urls.catalog_url, "CATALOG"),
            _service("notifications", urls.notification_url, "NOTIFY"),
        ]
    if has_services:
        found += map(_own_service, access.SERVICES)
    if urls.data_url and access.address(access.METADATA):
        found.append(
            Check("FOXDEN source", "ok", f"{source.address} is searched; see WORKBENCH_FOXDEN_SOURCE")
        )
    for recorded, mounted in mounts.items():
        if os.path.isdir(mounted):
            found.append(Check("FOXDEN mount", "ok", f"{recorded} is read from {mounted}"))
        else:
            remedy = f"Mount it, or correct {locations.PATH_MAP}."
            found.append(Check("FOXDEN mount", "failed", f"{mounted} is no folder. {remedy}"))
    return [*found, *(ollama_checks(spec) if spec else [])]


def _own_service(service: access.Service) -> Check:
    """/health takes no token, so only the search's count shows that the token is good."""
    name = f"FOXDEN {service.title}"
    if not access.address(service):
        return Check(name, "missing", f"set {service.how_to_set}")
    client: MetaData | DataManagement | DataBookkeeping
    try:
        if service == access.METADATA:
            client = MetaData(impatient=True)
            found = f"takes the token in {access.token().origin}, and has {client.count():,} records"
        else:
            client = (DataManagement if service == access.FILES else DataBookkeeping)(impatient=True)
            client.health()
            found = "answers; the token was not tried on it"
    except WorkbenchError as error:
        return Check(name, "failed", str(error))
    return Check(name, "ok", f"{client.address} {found}{' (a stand-in)' * client.stand_in}")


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
