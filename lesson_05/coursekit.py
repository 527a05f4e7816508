"""Переходник: с ним `python -m coursekit` работает и в этой папке.

Сам код лежит в папке coursekit в корне репозитория.
"""

import os
import runpy
import sys

_ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

# Здесь `import coursekit` находит этот файл, а части пакета берёт по этому пути.
__path__ = [f"{_ROOT}{os.sep}coursekit"]

if __name__ == "__main__":
    sys.path[0] = _ROOT  # чтобы ваш random.py или rich.py не мешал самой команде
    runpy.run_module("coursekit", run_name="__main__")
