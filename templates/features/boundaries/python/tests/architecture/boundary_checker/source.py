"""One parsed file: the places that its imports and expressions name."""

import ast
import builtins
from collections.abc import Callable, Iterator

from .scopes import Binding, Scope, walk

IMPORTS = (ast.Import, ast.ImportFrom)
REFERENCES = (ast.Name, ast.Attribute, ast.Call)

Node = ast.expr | ast.stmt | ast.alias | ast.arg | ast.keyword


def module_of(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__")


def text_of(node: ast.AST | None) -> str | None:
    """The value of a string literal."""
    if isinstance(node, ast.JoinedStr) and len(node.values) == 1:
        return text_of(node.values[0])
    return (
        node.value
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        else None
    )


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next(
        (keyword.value for keyword in call.keywords if keyword.arg == name), None
    )


class Source:
    def __init__(
        self, file: str, tree: ast.Module, absolute: Callable[[str], str]
    ) -> None:
        """`absolute` turns the dotted name of an absolute import into a place."""
        self.file = file
        self.module = module_of(file)
        self.package = file.rpartition("/")[0]
        self.top = Scope()
        self.nodes = walk(tree, self.top)
        self.stars: list[str] = []
        self._absolute = absolute
        self._imports = [
            use
            for node, scope in self.nodes
            if isinstance(node, IMPORTS)
            for use in self._import(node, scope)
        ]
        self._uses: list[tuple[Node, str]] | None = None

    def uses(self) -> list[tuple[Node, str]]:
        """Every place named. One that ends in `/*` is taken with all it exports."""
        if self._uses is None:
            self._uses = self._imports + list(self._expression_uses())
        return self._uses

    def places(
        self, node: ast.AST, scope: Scope, seen: set[ast.AST] | None = None
    ) -> list[str]:
        """What an expression may stand for, through imports and plain assignments."""
        # Each expression is visited once, however often variables feed each other.
        seen = seen or set()
        if node in seen:
            return []
        seen.add(node)
        match node:
            case ast.Name(id=name):
                if bindings := scope.lookup(name):
                    return [
                        place for each in bindings for place in self.bound(each, seen)
                    ]
                if name in ("getattr", "__import__"):
                    return [f"builtins/{name}"]
                # Project works out which of our modules a star import took it from.
                owners = {
                    self.module if star[:1] == "/" else star for star in self.stars
                }
                return [f"{o}/{name}" for o in owners if not hasattr(builtins, name)]
            case ast.Attribute(value=owner, attr=name):
                return [f"{place}/{name}" for place in self.places(owner, scope, seen)]
            case ast.Call():
                return self._called(node, scope, seen)
        return []

    def bound(self, binding: Binding, seen: set[ast.AST] | None = None) -> list[str]:
        if isinstance(binding.value, str):
            return [binding.value]
        return self.places(binding.value, binding.scope, seen) if binding.value else []

    def _import(self, node: ast.AST, scope: Scope) -> Iterator[tuple[Node, str]]:
        if isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.bind(alias.asname or bound, self._absolute(bound))
                yield alias, self._absolute(alias.name)
        elif isinstance(node, ast.ImportFrom):
            module = self._resolve("." * node.level + (node.module or ""), self.package)
            for alias in node.names:
                if alias.name == "*":
                    self.stars.append(module)
                else:
                    scope.bind(alias.asname or alias.name, f"{module}/{alias.name}")
                yield alias, f"{module}/{alias.name}"

    def _resolve(self, dotted: str, package: str) -> str:
        name = dotted.lstrip(".")
        if name == dotted:
            return self._absolute(name)
        base = package.rsplit("/", len(dotted) - len(name) - 1)[0]
        return f"{base}/{name.replace('.', '/')}".removesuffix("/")

    def _expression_uses(self) -> Iterator[tuple[Node, str]]:
        owners: set[ast.AST] = set()  # `a` in `a.b`: only the whole of `a.b` is a use.
        for node, scope in self.nodes:
            if not isinstance(node, REFERENCES):
                continue
            places = self.places(node, scope)
            if isinstance(node, ast.Attribute):
                owners.add(node.value)
            elif (
                isinstance(node, ast.Call) and places and self._is_getattr(node, scope)
            ):
                owners.add(node.args[0])
            if node not in owners and not isinstance(
                getattr(node, "ctx", None), ast.Store
            ):
                yield from ((node, f"{place}/*") for place in places)
            elif isinstance(node, ast.Call) or node not in owners:
                yield from ((node, place) for place in places)

    def _is_getattr(self, call: ast.Call, scope: Scope) -> bool:
        return len(call.args) > 1 and "builtins/getattr" in self.places(
            call.func, scope
        )

    def _called(self, call: ast.Call, scope: Scope, seen: set[ast.AST]) -> list[str]:
        """Calls that name a place with a literal."""
        function = self.places(call.func, scope, seen)
        if "builtins/getattr" in function and (
            member := text_of(argument(call, 1, ""))
        ):
            return [
                f"{place}/{member}" for place in self.places(call.args[0], scope, seen)
            ]
        # Bedrock has no package of its own: boto3 takes the service's name.
        service = text_of(argument(call, 0, "service_name"))
        if (
            service
            and isinstance(call.func, ast.Attribute)
            and call.func.attr == "client"
        ):
            return [f"boto3/{service}"]
        name = _constant_text(argument(call, 0, "name"), scope)
        if name and "importlib/import_module" in function:
            return [self._resolve(name, self._anchor(argument(call, 1, "package")))]
        if name is not None and {"builtins/__import__", "importlib/__import__"} & {
            *function
        }:
            level = getattr(argument(call, 4, "level"), "value", 0)
            dots = "." * level if isinstance(level, int) else ""
            module = self._resolve(dots + name, self.package)
            members = map(text_of, getattr(argument(call, 3, "fromlist"), "elts", []))
            return [module, *(f"{module}/{member}" for member in members if member)]
        return []

    def _anchor(self, package: ast.expr | None) -> str:
        """The package that a relative `import_module` starts from."""
        if name := text_of(package):
            return self._absolute(name)
        is_own_name = isinstance(package, ast.Name) and package.id == "__name__"
        return self.module if is_own_name else self.package


def _constant_text(node: ast.expr | None, scope: Scope) -> str | None:
    """The text of a literal, or of the constant that holds one."""
    match scope.lookup(node.id) if isinstance(node, ast.Name) else []:
        case [(ast.expr() as value, _)]:
            return text_of(value)
    return text_of(node)
