"""pkg_resources, whose working set is built by reading every distribution."""

from __future__ import annotations

import pkgutil

import _kilter
from _kilter import Any, dirname, import_module, join, modules

__all__ = ["DistributionNotFound", "declare_namespace", "get_distribution", "resource_filename"]


class DistributionNotFound(Exception):
    pass


class Distribution:
    def __init__(self, found: Any) -> None:
        self.project_name, self.version, self.location = found[:3]


def get_distribution(dist: Any) -> Any:
    is_plain_name = dist.replace("-", "").replace("_", "").replace(".", "").isalnum()
    found = _kilter.find_distribution(dist) if is_plain_name else _kilter.unknown()
    if found is None:
        raise DistributionNotFound(f"The '{dist}' distribution was not found and is required by the application")
    return Distribution(found)


def declare_namespace(name: Any) -> None:
    modules[name].__path__ = pkgutil.extend_path(modules[name].__path__, name)


def resource_filename(package: Any, name: Any) -> Any:
    return join(dirname(import_module(package).__file__), name)
