"""Each operator means the same in CPython, the evaluator, generated code and Z3, within the inferred bounds."""

from fractions import Fraction
from itertools import product

import pytest
import z3
from support import module_from

from ruleproof import ints, numbers
from ruleproof.compiler.ir import terms
from ruleproof.compiler.symbolic.core.values import Unsupported
from ruleproof.solvers.smt.encoding import Encoding


def fractions(text):
    return [Fraction(word) for word in text.split()]


def whole_of(domain):
    return domain, list(domain)


# Each kind of operand: its domain, and the values tried.
WHOLE = {
    "bool": (bool, [False, True]),
    "int": whole_of(ints(-3, 3)),
    "positive int": whole_of(ints(1, 4)),
    "negative int": whole_of(ints(-4, -2)),
    "int from 0": (ints(0), [0, 1, 2, 15]),
    "any int": (ints(), [-25, -2, -1, 0, 1, 3, 2**70]),
}
KINDS = WHOLE | {
    "halves": whole_of(numbers(-1.5, 1.5, step=0.5)),
    "thirds": whole_of(numbers(Fraction(1, 3), 2, step=Fraction(2, 3))),
    "real": (numbers(-2.5, 1.5), fractions("-5/2 -1 -1/7 0 1/2 3/2")),
    "real below 0": (numbers(hi=-0.25), fractions("-15 -3/2 -1/4")),
    "any real": (numbers(), fractions("-7/2 -1/20 0 1/4 1 5/2")),
}
WHOLE_CONSTANTS = ["(-3)", "(-1)", "0", "1", "2", "5", "True", "False"]
CONSTANTS = [*WHOLE_CONSTANTS, "(-1.5)", "0.0", "0.4", "1.0"]

ARITHMETIC = [f"{{}} {sign} {{}}" for sign in ("+", "-", "*", "/", "//", "%", "and", "or")]
ARITHMETIC += [f"{name}({{}}, {{}})" for name in ("min", "max", "divmod", "Fraction")]
ARITHMETIC += ["({0} < {1}, {0} <= {1}, {0} == {1}, {0} != {1}, {0} >= {1}, {0} > {1}, -1 < {0} <= {1})"]
OF_ONE = ["-a", "+a", "not a", "abs(a)", "int(a)", "bool(a)", "Fraction(a)", "round(a)", "round_half_up(a)"]
OF_ONE += [f"math.{name}(a)" for name in ("floor", "ceil", "trunc")]
OF_ONE += [f"round(a * {scale}, {digits})" for scale in (5, 0.25) for digits in (-1, 0, 1, None)]
OF_ONE += [f"a ** {exponent}" for exponent in (-2, -1, 0, 1, 2, 3, True)]
OF_ONE += [
    "pow(a, 2)",
    "a in range(-2, 3)",
    "a in range(3, -4, -2)",
    "a in (1, 0.5)",
    "sum((a, a))",
    "math.prod((a, a))",
]


def rule(expression, parameters="a"):
    return module_from(f"@rules\ndef f({parameters}): return {expression}").f


def check(compiled, function, *kinds):
    domains, values = zip(*kinds, strict=True)
    endings = compiled(function, *domains).check(product(*values))
    assert not endings["cut"]


@pytest.mark.parametrize("form", ARITHMETIC)
def test_two_variables(compiled, form):
    function = rule(form.format("a", "b"), "a, b")
    for first, second in product(KINDS.values(), repeat=2):
        check(compiled, function, first, second)


@pytest.mark.parametrize("form", ARITHMETIC)
def test_a_variable_and_a_constant_or_itself(compiled, form):
    for other in [*CONSTANTS, "a"]:
        for function in (rule(form.format("a", other)), rule(form.format(other, "a"))):
            for kind in KINDS.values():
                check(compiled, function, kind)


@pytest.mark.parametrize("expression", OF_ONE)
def test_one_variable(compiled, expression):
    function = rule(expression)
    for kind in KINDS.values():
        check(compiled, function, kind)


@pytest.mark.parametrize("sign", "&|^")
def test_bits(compiled, sign):
    function = rule(f"a {sign} b, b {sign} a, ~int(a)", "a, b")
    for first, second in product(WHOLE.values(), ("bool", "positive int")):
        check(compiled, function, first, WHOLE[second])
    check(compiled, function, WHOLE["int"], WHOLE["int"])
    for constant, kind in product([*WHOLE_CONSTANTS, "7", "(-8)"], WHOLE.values()):
        check(compiled, rule(f"a {sign} {constant}, {constant} {sign} a"), kind)


@pytest.mark.parametrize("sign", ["<<", ">>", "**"])
def test_small_shifts_and_exponents(compiled, sign):
    function = rule(f"a {sign} b", "a, b")
    for first in (KINDS if sign == "**" else WHOLE).values():
        check(compiled, function, first, whole_of(ints(-2 if sign == "**" else 0, 3)))
        check(compiled, function, first, WHOLE["bool"])
    check(compiled, function, WHOLE["int"], WHOLE["int"])
    for constant in WHOLE_CONSTANTS:
        check(compiled, rule(f"{constant} {sign} a"), WHOLE["int"])


@pytest.mark.parametrize("expression", ["a & b", "a << b", "a ** b", "round(a, b)", "(a / 2) & 1"])
def test_what_has_no_formula_is_declined(compiled, expression):
    with pytest.raises(Unsupported):
        compiled(rule(expression, "a, b"), ints(), ints())


def test_infinity_can_be_compared_with(compiled):
    function = rule("min(a, math.inf), max(-math.inf, a), a < math.inf, a == math.inf, -math.inf >= a")
    for kind in KINDS.values():
        check(compiled, function, kind)


def test_bounds_too_big_to_keep_are_dropped(compiled):
    function = rule("((a ** 16) ** 16) ** 4 + a")
    for kind in ("int", "thirds"):
        check(compiled, function, KINDS[kind])


def test_z3_keeps_a_variable_to_just_its_bounds():
    variable, encoding = terms.variable("real", Fraction(-5, 4), Fraction(7, 4), den=2), Encoding()
    solver = z3.Solver(ctx=encoding.context)
    solver.add(encoding.bounds([variable]))
    allowed = [k for k in range(-6, 7) if solver.check(encoding(variable) == k) == z3.sat]
    assert allowed == [-2, -1, 0, 1, 2, 3]


@pytest.mark.parametrize("names", [("int", "halves", "real"), ("any real", "negative int", "int from 0")])
def test_the_laws_of_products_are_true(compiled, names):
    kinds = [KINDS[name] for name in names]
    products = rule("a * b, a * c, c * b, a * a, (a + 1) * b, a * b * c", "a, b, c")
    program, encoding = compiled(products, *(domain for domain, _ in kinds)), Encoding(name_products=True)
    for root in program.roots:
        encoding(root)
    laws = list(encoding.laws())
    assert len(encoding.products) == 6
    assert len(laws) > 30
    facts = encoding.all_of([*laws, *encoding.definitions, *encoding.bounds(program.variables)])
    for inputs in product(*(values for _, values in kinds)):
        evaluate, model = program.evaluator(inputs), z3.Model(encoding.context)
        for term in (*program.variables, *encoding.products):
            model.update_value(encoding(term), encoding.scaled(evaluate(term), term.den))
        assert z3.is_true(model.eval(facts)), inputs
