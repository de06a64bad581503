"""The run-time checks that are compiled into all of a user's code, exact or not."""

import ast
from typing import TypeVar

from ..core.source import Source
from ..core.transformer import Transformer
from .cached_results import CachedResults
from .decimals import Decimals
from .identity import Identity
from .own_errors import OwnErrors
from .set_order.rewrite import SetOrder
from .standalone import check_evaluated_code
from .uncalled import Uncalled

N = TypeVar("N", bound=ast.AST)

# In order. In an exact function they run after the rewrite that makes it exact.
PASSES: tuple[type[Transformer], ...] = (Uncalled, Decimals, CachedResults, OwnErrors, SetOrder, Identity)
check_evaluated_code()


def instrument(tree: N, source: Source, helpers: dict[str, object]) -> N:
    """Change `tree` in place. The values that it then needs are added to `helpers`."""
    for each in PASSES:
        tree = each(source, helpers).visit(tree)
    return tree
