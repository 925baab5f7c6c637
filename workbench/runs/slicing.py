"""Program slicing: which of a run's cells its results need.

A cell is left out only if nothing suggests that it matters. Whatever may change a needed variable, a file or
the state of a library keeps it in.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from workbench.kernel import source
from workbench.kernel.inputs import manifest
from workbench.runs import cell_requests, results
from workbench.runs.history import Cell, History

_READING_METHODS = frozenset(
    """abs agg all any apply argmax argmin argsort assign astype axhline axvline bar barh errorbar fill_between imshow
    loglog semilogx semilogy step between boxplot copy corr count cov cumsum describe
    diff drop drop_duplicates dropna duplicated endswith fillna first format get groupby head hist idxmax idxmin
    info isin isna isnull items join keys last lower max mean median memory_usage merge min nlargest notna nsmallest
    nunique pivot pivot_table plot quantile query ravel rename replace reset_index reshape round scatter select_dtypes
    sem set_index size sort_index sort_values split startswith std strip sum summary tail to_dict to_frame to_numpy
    to_string tolist transpose unique unstack upper value_counts values var""".split()  # noqa: SIM905
)
_READING_BUILTINS = frozenset(
    """abs all any bool dict dir display enumerate float format help int isinstance len list max min print range
    record_result repr round set sorted str sum tuple type write_report zip""".split()  # noqa: SIM905
)
_DRAWING = ("matplotlib", "seaborn")
_COMPUTING = (*_DRAWING, "numpy", "pandas", "scipy", "math", "statistics")
_WRITES_ARGUMENT = re.compile(r"shuffle|copyto|put\w*|place|fill_diagonal|at|nan_to_num")
_WRITING_KEYWORD = re.compile(r"out|inplace|copy|overwrite\w*")
_ITERATORS = re.compile(
    r"open|iter\w*|\w*iter|map|filter|zip|enumerate|reversed|\w*[rR]eader|r?glob|walk|scandir"
)
_RANDOM = re.compile(
    r"random|sample|rvs|shuffle|permut|bootstrap|seed|sklearn|evolution|anneal|hopping|monte", re.I
)
_UNREADABLE = {"get_ipython", "exec", "eval", "globals", "locals", "vars", "subprocess", "__import__"}


def needed_cells(folder: Path, history: History, targets: Collection[int] | None = None) -> list[Cell]:
    """The cells `targets`, by default those of the standing results, and those that they may depend on.

    They are in order, and may include failed cells whose partial effects are used. A run with no results
    needs every cell that succeeded.
    """
    if targets is None:
        targets = {result.cell for result in results.current(history).values()}
        targets = targets or {cell.number for cell in history.cells if cell.ok and not cell.retracted}
    writers = {entry.cell for entry in manifest.read(folder) if entry.kind == "written"}
    trees = {cell.number: source.parse(cell_requests.repeatable_code(cell)) for cell in history.cells}
    program = _Program(trees.values())
    kept: list[Cell] = []
    wanted: set[str] = set()
    draws = everything = False
    for cell in reversed(history.cells):
        tree = trees[cell.number]
        uses = program.with_globals(source.needed(tree))
        changed = program.changed_by(tree, uses)
        is_random = draws_random_numbers(cell.code) or bool(uses & program.random)
        matters = (
            everything
            or changed is None
            or cell.number in writers
            or (is_random and draws)
            or wanted & (source.assigned(tree) | program.sharing(changed))
        )
        if cell.number in targets or (kept and tree.body and matters):
            kept.append(cell)
            replaced = {*source.bound(tree), *_imports(tree.body)} if cell.ok else set()
            wanted = (wanted - replaced) | uses
            draws |= is_random
            everything |= bool(uses & _UNREADABLE)
        if cell_requests.for_cell(history, cell).fresh:
            wanted = set()
    return kept[::-1]


def draws_random_numbers(code: str) -> bool:
    """Whether `code` may, to judge by its words."""
    return _RANDOM.search(code) is not None


class _Program:
    """What all the cells together say of each name, whatever the order."""

    def __init__(self, trees: Iterable[ast.Module]) -> None:
        self._modules: dict[str, str] = {}  # an imported name's package
        self._globals: defaultdict[str, set[str]] = defaultdict(set)  # what a function or class refers to
        self._shares: defaultdict[str, set[str]] = defaultdict(set)  # names that may hold the same object
        self._iterators: set[str] = set()  # which any use may advance
        self.random: set[str] = set()  # imported names and functions that may draw random numbers
        nodes = [node for tree in trees for node in ast.walk(tree)]
        self._modules = _imports(nodes)
        for node in nodes:
            if isinstance(node, ast.ImportFrom | ast.Import) and _RANDOM.search(ast.unparse(node)):
                self.random |= set(_imports([node]))
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                self._globals[node.name] |= _names(node)
                self.random |= {node.name} if _RANDOM.search(ast.unparse(node)) else set()
            elif isinstance(node, ast.For | ast.comprehension):
                self._link(_names(node.target) | _names(node.iter))
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr | ast.withitem):
                self._assignment(node)
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in (
                "append",
                "extend",
                "update",
            ):
                self._link(_names(node))

    def _assignment(self, node: ast.AST) -> None:
        self._link(_names(node))
        inner = list(ast.walk(node))
        stored = {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        value = getattr(node, "value", None) or getattr(node, "context_expr", None)
        called = ast.unparse(value.func).rpartition(".")[2] if isinstance(value, ast.Call) else ""
        is_chunked = any(isinstance(n, ast.keyword) and n.arg == "chunksize" for n in inner)
        is_lazy = isinstance(value, ast.GeneratorExp) or called in self._globals or is_chunked
        if is_lazy or _ITERATORS.fullmatch(called) or self._modules.get(called) == "itertools":
            self._iterators |= stored
        if any(isinstance(n, ast.Lambda) for n in inner) or is_lazy or _names(node) & self._globals.keys():
            for name in stored:
                self._globals[name] |= _names(node) - stored

    def _link(self, names: set[str]) -> None:
        variables = names - self._modules.keys() - _READING_BUILTINS
        for name in variables:
            self._shares[name] |= variables

    def with_globals(self, names: set[str]) -> set[str]:
        return _closure(names, self._globals)

    def sharing(self, names: set[str]) -> set[str]:
        return _closure(names, self._shares)

    def changed_by(self, tree: ast.Module, uses: set[str]) -> set[str] | None:
        """The variables whose objects the cell may change; None if it may change anything."""
        if uses & _UNREADABLE or "*" in _imports(ast.walk(tree)):
            return None
        changed = uses & self._iterators
        statements = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
                if _root(node) in self._modules:
                    return None
                changed |= {_root(node)}
            elif isinstance(node, ast.AugAssign):
                changed |= {_root(node.target)}
            elif isinstance(node, ast.Call):
                package = self._modules.get(_root(node.func))
                if package and package not in _DRAWING and id(node) in statements:
                    return None  # called for its effect, as `os.chdir` and `pd.set_option` are
                changed |= self._changed_by_call(node, package)
        return changed

    def _changed_by_call(self, call: ast.Call, package: str | None) -> set[str]:
        name = getattr(call.func, "attr", "") or _root(call.func)
        writes = _WRITES_ARGUMENT.fullmatch(name) or any(
            _WRITING_KEYWORD.fullmatch(keyword.arg or "out") for keyword in call.keywords
        )
        is_method = isinstance(call.func, ast.Attribute)
        reads = package in _COMPUTING or name in (_READING_METHODS if is_method else _READING_BUILTINS)
        if reads and not writes and not _names(call) & self._globals.keys():
            return set()
        return self.with_globals(_names(call)) - self._modules.keys()


def _names(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _root(node: ast.expr) -> str:
    """The `a` of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _imports(nodes: Iterable[ast.AST]) -> dict[str, str]:
    """Each name that these nodes import, with its package."""
    return {
        (alias.asname or alias.name).partition(".")[0]: (
            getattr(node, "module", None) or alias.name
        ).partition(".")[0]
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def _closure(names: set[str], links: dict[str, set[str]]) -> set[str]:
    found, new = set(), set(names)
    while new:
        found |= new
        new = {linked for name in new for linked in links.get(name, ())} - found
    return found
