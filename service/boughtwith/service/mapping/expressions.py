"""JMESPath expressions as Python functions.

The library's interpreter takes longer over an order than all the rest of its mapping. So the usual
nodes of its parsed tree become closures, and it interprets only the others.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

Expression = Callable[[Any], Any]
_Node = Any
_INTERPRETER = TreeInterpreter()


def compile_expression(text: str) -> Expression:
    """Raises ValueError with the cause.

    >>> compile_expression("lines[].sku")({"lines": [{"sku": "tea"}, {"sku": "cup"}]})
    ['tea', 'cup']
    """
    try:
        tree = jmespath.compile(text).parsed
    except (JMESPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0].removesuffix(":").removesuffix(", for expression")
        raise ValueError(f"{text!r} is not JMESPath: {cause}") from None
    for node in _nodes(tree):
        if node["type"] == "function_expression":
            _check_call(node["value"], len(node["children"]))
    return _compiled(tree)


def keys_of_only_entry(text: str) -> list[str] | None:
    """None unless the expression builds a list of one entry.

    >>> keys_of_only_entry("[sku]"), keys_of_only_entry("after.[{item: sku}]")
    ([], ['item'])
    """
    try:
        node = jmespath.compile(text).parsed
    except (JMESPathError, RecursionError):
        return None
    while node["type"] in ("subexpression", "pipe"):
        node = node["children"][-1]
    match node:
        case {"type": "multi_select_list", "children": [entry]}:
            is_object = entry["type"] == "multi_select_dict"
            return [pair["value"] for pair in entry["children"]] if is_object else []
    return None


def is_true(value: Any) -> bool:
    """In JMESPath, 0 is true."""
    return bool(value) or type(value) in (int, float)


def _nodes(node: _Node) -> Iterator[_Node]:
    yield node
    if node["type"] != "slice":  # whose children are numbers
        for child in node["children"]:
            yield from _nodes(child)


def _check_call(name: str, given: int) -> None:
    """The library would find these mistakes only in a record that reaches the call."""
    if name not in Functions.FUNCTION_TABLE:
        raise ValueError(f"JMESPath has no function {name}()")
    signature = Functions.FUNCTION_TABLE[name]["signature"]
    if given < len(signature) or (given > len(signature) and not signature[-1].get("variadic")):
        raise ValueError(f"{name}() takes {len(signature)}, not {given} arguments")


def _compiled(node: _Node) -> Expression:
    match node:
        case {"type": "field", "value": name}:
            return lambda value: value.get(name) if type(value) is dict else None
        case {"type": "literal", "value": literal}:
            return lambda _value: literal
        case {"type": "identity" | "current"}:
            return lambda value: value
        case {"type": "subexpression" | "pipe" | "key_val_pair", "children": steps}:
            return _chain(*map(_compiled, steps))
        case {
            "type": "index_expression",
            "children": [{"type": "multi_select_list", "children": [entry]}, {"value": 0}],
        }:
            return _when(lambda value: value is not None, _compiled(entry))
        case {"type": "flatten", "children": [base]}:
            return _chain(_compiled(base), _flat)
        case {"type": "projection", "children": [base, each]}:
            return _projection(_compiled(base), _compiled(each))
        case {"type": "filter_projection", "children": [base, each, test]}:
            return _projection(_compiled(base), _when(_compiled(test), _compiled(each)))
        case {"type": "multi_select_dict", "children": pairs}:
            return _object([(pair["value"], _compiled(pair)) for pair in pairs])
        case {
            "type": "comparator",
            "value": "eq" | "ne" as operator,
            "children": [left, {"type": "literal", "value": str(text)}],
        }:
            found, is_equal = _compiled(left), operator == "eq"
            return lambda value: (found(value) == text) is is_equal
    return partial(_INTERPRETER.visit, node)


def _chain(first: Expression, *others: Expression) -> Expression:
    if not others:
        return first
    rest = _chain(*others)
    return lambda value: rest(first(value))


def _flat(entries: Any) -> Any:
    if type(entries) is not list:
        return None
    if list not in map(type, entries):
        return entries
    return [one for entry in entries for one in (entry if type(entry) is list else [entry])]


def _projection(base: Expression, each: Expression) -> Expression:
    def project(value: Any) -> Any:
        if type(entries := base(value)) is not list:
            return None
        return [found for found in map(each, entries) if found is not None]

    return project


def _when(test: Expression, then: Expression) -> Expression:
    return lambda value: then(value) if is_true(test(value)) else None


def _object(pairs: list[tuple[str, Expression]]) -> Expression:
    def build(value: Any) -> Any:
        if value is None:
            return None
        built = {}
        for name, find in pairs:  # faster than a comprehension, for so few
            built[name] = find(value)
        return built

    return build
