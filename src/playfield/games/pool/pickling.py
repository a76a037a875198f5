"""Handing the user's classes and functions to a worker, even from a script or a notebook."""

import importlib
import io
import sys
from types import ModuleType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle knows only plain modules, and not lazy ones such as pygame.surfarray.
        if issubclass(type(value), ModuleType) and type(value) is not ModuleType:
            for name, module in list(sys.modules.items()):
                if module is value:
                    return importlib.import_module, (name,)
        return super().reducer_override(value)


def dumps(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def why_unpicklable(value: Any) -> str:
    """Empty if it can be pickled."""
    try:
        dumps(value)
    except Exception as error:  # each library has its own way to refuse
        return str(error) or repr(error)
    return ""
