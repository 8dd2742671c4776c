"""Reports the functions in money.py that have no docstring."""

import inspect
import sys

import money

lacking = [name for name, function in inspect.getmembers(money, inspect.isfunction) if not function.__doc__]
sys.exit(f"No docstring: {', '.join(lacking)}" if lacking else 0)
