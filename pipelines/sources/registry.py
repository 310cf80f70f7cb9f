"""Layouts by name: the modules of `layouts/`, and those that users add."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from pipelines.sources import layouts
from pipelines.sources.source import Listing
from schemas.errors import InputError

if TYPE_CHECKING:
    from pipelines.sources.tree import Tree

Layout = Callable[["Tree"], Listing]

_ADDED: dict[str, Layout] = {}


def layout_names() -> list[str]:
    return sorted({*_built_in(), *_ADDED})


def register_layout(name: str, find: Layout) -> None:
    """Make `layout=name` list a folder with `find`, which takes a `Tree` and returns a `Listing`."""
    if name in _built_in():
        raise InputError(f"{name} is a built-in layout. Give yours another name.")
    _ADDED[name] = find


def layout_named(name: str) -> Layout:
    """A built-in or registered layout, or a function given as `module:function`."""
    if name in _ADDED:
        return _ADDED[name]
    if name not in _built_in() and ":" not in name:
        raise InputError(f"There is no layout {name!r}. Choose from {', '.join(layout_names())}.")
    try:
        find: Layout = pkgutil.resolve_name(name if ":" in name else f"{layouts.__name__}.{name}:find")
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Can't load the layout {name}: {error}. Give it as module:function.") from error
    return find


def recognised_layouts(tree: Tree) -> list[str]:
    """The layouts whose module has a `recognises` that knows this tree."""
    modules = {name: import_module(f"{layouts.__name__}.{name}") for name in _built_in()}
    return [
        name for name, module in modules.items() if hasattr(module, "recognises") and module.recognises(tree)
    ]


def _built_in() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(layouts.__path__)]
