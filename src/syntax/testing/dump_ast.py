"""Prints each file's path, then Python's own tree for it in the form of dump.h.

With no argument the files are the standard library's top-level modules; otherwise, all those under a folder.
"""

import ast
import gc
import itertools
import re
import sys
import sysconfig
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# Nodes that differ only in name: the kind, then its fields. A field with a star is spread, and `{field}` is a block.
PLAIN = {
    name: layout.split()
    for name, layout in {
        "Tuple": "tuple *elts",
        "List": "list *elts",
        "Set": "set *elts",
        "Starred": "starred value",
        "Attribute": "attribute value attr",
        "Subscript": "subscript value slice",
        "Slice": "slice lower upper step",
        "UnaryOp": "unary operand",
        "BinOp": "binary left right",
        "IfExp": "conditional test body orelse",
        "NamedExpr": "named target value",
        "Lambda": "lambda args body",
        "ListComp": "list_comprehension elt *generators",
        "SetComp": "set_comprehension elt *generators",
        "GeneratorExp": "generator elt *generators",
        "comprehension": "for_clause target iter *ifs",
        "Await": "await value",
        "Yield": "yield value",
        "YieldFrom": "yield_from value",
        "Expr": "expression value",
        "Assign": "assign value *targets",
        "AugAssign": "augmented_assign target value",
        "AnnAssign": "annotated_assign target annotation value",
        "TypeAlias": "type_alias name",
        "Delete": "delete *targets",
        "Return": "return value",
        "Raise": "raise exc cause",
        "Assert": "assert test msg",
        "Break": "break",
        "Continue": "continue",
        "Global": "global *names",
        "Nonlocal": "nonlocal *names",
        "Import": "import *names",
        "alias": "alias name asname",
        "If": "if test {body} {orelse}",
        "While": "while test {body} {orelse}",
        "For": "for target iter {body} {orelse}",
        "AsyncFor": "for:async target iter {body} {orelse}",
        "With": "with {body} *items",
        "AsyncWith": "with:async {body} *items",
        "withitem": "with_item context_expr optional_vars",
        "Try": "try {body} {orelse} {finalbody} *handlers",
        "TryStar": "try:star {body} {orelse} {finalbody} *handlers",
        "ExceptHandler": "handler type name {body}",
        "Match": "match subject *cases",
    }.items()
}
PLACED = (ast.Import, ast.ImportFrom, ast.Raise, ast.Assign, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
OPAQUE = "(opaque)"


def branch(kind: str, *children: str) -> str:
    return f"({' '.join((kind, *children))})"


def printable(data: bytes) -> str:
    return re.sub(rb"[^ -~]", lambda byte: b"<%02x>" % ord(byte[0]), data).decode()


def constant(value: object) -> str:
    match value:
        case None | True | False:
            return branch(str(value).lower())
        case str() if len(data := value.encode(errors="surrogatepass")) <= 16384:
            return OPAQUE if re.search("[\ud800-\udfff]", value) else f"'{printable(data)}'"
        case bytes() if len(value) <= 256:
            return f"b'{printable(value)}'"
        case int() if value < 2**63:
            return str(value)
        case float():
            return f"real={value:.17g}"
    return "(ellipsis)" if value is ... else OPAQUE


def bound_names(pattern: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(pattern):
        yield from bound_names(child)
    if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
        yield name


class Dump:
    def __init__(self, source: bytes) -> None:
        self.line_starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        self.yields = False

    def each(self, nodes: Iterable[Any]) -> list[str]:
        return [self.node(node) for node in nodes]

    def statements(self, body: list[ast.stmt]) -> list[str]:
        dumps = self.each(node for node in body if not isinstance(node, ast.Pass))
        return [text for text in dumps if not text.startswith(("(expression '", f"(expression {OPAQUE}"))]

    def block(self, body: list[ast.stmt]) -> str:
        return branch("block", *self.statements(body)) if body else "-"

    def node(self, node: Any) -> str:
        if node is None:
            return "-"
        if isinstance(node, str | ast.Name):
            return printable((node if isinstance(node, str) else node.id).encode())
        if isinstance(node, ast.Constant):
            return constant(node.value)
        self.yields |= isinstance(node, ast.Yield | ast.YieldFrom)
        kind, *children = self.plain(node) if type(node).__name__ in PLAIN else self.special(node)
        if isinstance(node, PLACED):
            kind += f"@{self.line_starts[node.lineno - 1] + node.col_offset}"
        return branch(kind, *children)

    def plain(self, node: Any) -> list[str]:
        kind, *fields = PLAIN[type(node).__name__]
        parts = [f"{kind}:{type(node.op).__name__}" if hasattr(node, "op") else kind]
        outer_yields = self.yields
        for field in fields:
            value = getattr(node, field.strip("*{}"))
            parts += self.each(value) if field[0] == "*" else [(self.block if field[0] == "{" else self.node)(value)]
        if kind == "lambda":
            self.yields = outer_yields
        return parts

    def special(self, node: Any) -> list[str]:
        match node:
            case ast.Call():
                return ["call", self.node(node.func), *self.arguments(node.args, node.keywords)]
            case ast.keyword():
                return (
                    ["keyword", *self.each([node.arg, node.value])]
                    if node.arg
                    else ["double_starred", self.node(node.value)]
                )
            case ast.Compare():
                pairs = zip(node.ops, self.each(node.comparators), strict=True)
                comparands = [branch(f"comparand:{type(op).__name__}", right) for op, right in pairs]
                return ["compare", self.node(node.left), *comparands]
            case ast.BoolOp():
                return [type(node.op).__name__.lower(), *self.each(node.values)]
            case ast.Dict():
                return ["dict", *self.each(itertools.chain(*zip(node.keys, node.values, strict=True)))]
            case ast.DictComp():
                entry = branch("tuple", *self.each([node.key, node.value]))
                return ["dict_comprehension", entry, *self.each(node.generators)]
            case ast.JoinedStr():
                parts = [part for part in self.each(node.values) if part != "''"]
                return ["opaque"] if OPAQUE in parts else ["format_string", *parts]
            case ast.FormattedValue():
                op = f":{chr(node.conversion)}" if node.conversion > 0 else ""
                return [f"format_field{op}", *self.each([node.value, node.format_spec])]
            case ast.ImportFrom():
                return ["import_from", *self.each(["." * node.level + (node.module or ""), *node.names])]
            case ast.match_case():
                names = branch("tuple", *self.each(dict.fromkeys(bound_names(node.pattern))))
                return ["match_case", names, self.node(node.guard), self.block(node.body)]
            case ast.arguments():
                return ["parameters", *self.parameters(node)]
        return self.definition(node)

    def arguments(self, positional: list[ast.expr], keywords: list[ast.keyword]) -> list[str]:
        given: list[ast.expr | ast.keyword] = [*positional, *keywords]
        return self.each(sorted(given, key=lambda node: (node.lineno, node.col_offset)))

    def parameters(self, node: ast.arguments) -> Iterator[str]:
        ordered = [*node.posonlyargs, *node.args]
        defaults = dict(zip(reversed(ordered), reversed(node.defaults), strict=False))
        keyword_defaults = dict(zip(node.kwonlyargs, node.kw_defaults, strict=True))
        groups: dict[str, Iterable[ast.arg | None]] = {
            ":/": node.posonlyargs,
            "": node.args,
            ":*": [node.vararg],
            ":kw": node.kwonlyargs,
            ":**": [node.kwarg],
        }
        for op, group in groups.items():
            for one in filter(None, group):
                default = defaults.get(one) or keyword_defaults.get(one)
                yield branch(f"parameter{op}", *self.each([one.arg, one.annotation, default]))

    def definition(self, node: Any) -> list[str]:
        head = [self.node(node.name), branch("tuple", *self.each(node.decorator_list))]
        type_names = [parameter.name for parameter in getattr(node, "type_params", [])]
        types = branch("tuple", *self.each(type_names)) if type_names else "-"
        if isinstance(node, ast.ClassDef):
            bases = branch("tuple", *self.arguments(node.bases, node.keywords))
            return ["class", *head, bases, self.block(node.body), types]
        head += self.each([node.args, node.returns])
        outer_yields, self.yields = self.yields, False
        body = self.block(node.body)
        body, self.yields = f"yields {body}" if self.yields else body, outer_yields
        return ["function:async" if isinstance(node, ast.AsyncFunctionDef) else "function", *head, body, types]


def main() -> None:
    warnings.simplefilter("ignore")
    gc.disable()  # trees have no cycles, and looking for some is slow
    paths = Path(sys.argv[1]).rglob("*.py") if sys.argv[1:] else Path(sysconfig.get_path("stdlib")).glob("*.py")
    for path in sorted(paths):
        source = path.read_bytes()
        try:
            tree = ast.parse(source)
        except (SyntaxError, ValueError):
            continue
        # The tree does not show what makes these files' strings opaque.
        if tokenize.detect_encoding(iter(source.splitlines()).__next__)[0] == "utf-8" and rb"\N{" not in source:
            print(path, " ".join(Dump(source).statements(tree.body)), sep="\n")


if __name__ == "__main__":
    main()
