"""Rules for people to read. The numbers printed are exactly those that the model uses."""

import numpy as np

from ..table import Table
from .rules import Rules
from .scoring import score, significance
from .settings import LOGIT, NEGATED, RULE_TYPES


def rule_text(rules: Rules, rule: int) -> str:
    """Such as "IF bio1 in 10.2–13.5 AND biome in {1, 4} THEN presence". Ends are included."""
    variables = np.flatnonzero(rules.subset(np.array([rule])).uses[0]).tolist()
    if rules.kind[rule] == LOGIT:
        terms = "".join(_terms(rules, rule, variable) for variable in variables)
        condition = f"{_number(rules.intercept[rule])}{terms} > 0"
    else:
        condition = " AND ".join(_condition(rules, rule, variable) for variable in variables)
    if rules.kind[rule] == NEGATED:
        condition = f"NOT ({condition})"
    return f"IF {condition} THEN {conclusion(rules.presence[rule])}"


def conclusion(presence: bool) -> str:
    return "presence" if presence else "absence"


def rule_table(rules: Rules, runs: np.ndarray, shares: np.ndarray) -> Table:
    """A row for each rule. `runs` gives each set's run, and `shares` the area each rule decides."""
    return {
        "model": rules.owner + 1,
        "run": runs[rules.owner] + 1,
        "rule": rules.rank + 1,
        "type": [RULE_TYPES[kind] for kind in rules.kind],
        "conclusion": list(map(conclusion, rules.presence)),
        "area_percent": 100 * shares,
        "rows_fired": rules.fired,
        "accuracy": rules.right / rules.fired,
        "z": significance(rules.fired, rules.right),
        "score": score(rules.fired, rules.right, rules.uses.sum(axis=1) * rules.layer_cost),
        "text": [rule_text(rules, rule) for rule in range(len(rules))],
    }


def _condition(rules: Rules, rule: int, variable: int) -> str:
    name = rules.variables[variable].name
    if variable in rules.classes:
        allowed = rules.categories[variable][rules.classes[variable][rule]]
        return f"{name} in {{{', '.join(map(_number, allowed))}}}"
    lower, upper = _number(rules.lower[rule, variable]), _number(rules.upper[rule, variable])
    return f"{name} = {lower}" if lower == upper else f"{name} in {lower}–{upper}"


def _terms(rules: Rules, rule: int, variable: int) -> str:
    name, centre = rules.variables[variable].name, rules.centres[variable]
    offset = f"({name}{_signed(-centre)})" if centre else name
    powers = ((rules.linear[rule, variable], ""), (rules.square[rule, variable], "^2"))
    return "".join(f"{_signed(factor)}*{offset}{power}" for factor, power in powers if factor)


def _signed(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {_number(abs(value))}"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
