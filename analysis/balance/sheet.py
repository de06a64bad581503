"""Working out each line of a balance sheet, from the text of the contract that it offers."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random
from typing import Any

from ...results.types import OK, UNDECIDED, Answer, BalanceSheet, Estimate, Finding, OptionUse, SimpleRule
from ...solvers.answer import answer
from ...solvers.base.context import CheckContext, NoFigure
from ...solvers.base.options import Options
from ...solvers.distribution.statistics import Statistics
from ...solvers.distribution.tabulation import Tabulation
from ...solvers.players.best_play import best_strategy
from ...solvers.players.greedy import Greedy
from ...solvers.players.prepare import prepare_players
from .contract_text import at_least, band
from .decision_trees import TreeFitter
from .observations import Observation, ObservedGame, observe_game
from .rule_search import find_rules
from .source_text import Workspace, selector_for

_GAMES, _MIN_GAMES, _MAX_REPLAYS = 400, 20, 250_000  # under best play, and the steps that its lookahead may run
_RANDOM_GAMES, _RANDOM_DECISIONS = 300, 20_000
_EXPLORATION, _EXPLORED_WEIGHT = 0.25, 0.25
_MAX_OPTIONS, _MAX_OPTIONS_OF_MANY = 24, 6  # of a decision; one that has more, such as an amount, shows its commonest
_MAX_SINGLES, _MAX_SEARCHED_SINGLES = 12, 3  # options that are tried as a habit; fewer against a search
_SMALL = 20_000  # states, for exact lengths under best play
_SEARCHED_GAMES, _PLAIN_GAMES = 200, 20_000  # for each estimated line, with strong play and without


@dataclass(frozen=True)
class Subject:
    """The source of a game and of a goal. `score` names the goal if that takes a player."""

    game: str
    goal: str
    by: int
    score: str | None


def _difference(a: Estimate, b: Estimate) -> Estimate:
    """How far `b` falls short of `a`, if it does."""
    low, high = max(Fraction(), a.low - b.high), max(Fraction(), a.high - b.low)
    if not (confidence := a.confidence or b.confidence):
        return Estimate(low, high)
    first, second = (Fraction(each.low if each.sampled is None else each.sampled) for each in (a, b))
    return Estimate(low, high, confidence, max(Fraction(), first - second))


def _has_failed(found: Answer) -> bool:
    return bool(found.counterexample) or found.status not in (OK, UNDECIDED)


class _Balancer:
    def __init__(
        self, subject: Subject, workspace: Workspace, options: Options, progress: Callable[[str], None]
    ) -> None:
        self.subject, self.workspace, self.options, self.progress = subject, workspace, options, progress
        self.sheet, self.notes = BalanceSheet(subject.game, subject.score or subject.goal, subject.by), list[Any]()
        self.bound_game, self.random = workspace.evaluate(subject.game)._bound_game(), Random(options.seed)
        self.by, self.random_games = "", list[ObservedGame]()
        self.strong = ""  # Where best play is not solved, the text that puts strong play in its place.

    def _odds(self, changes: str = "") -> str:
        """Under the best play that there is."""
        game, goal, by = self.subject.game + changes, self.subject.goal, self.subject.by
        if self.strong:
            return f"{game}{self.strong}.probability({goal})"
        return f"{game}.probability({goal}).max({f'by={by}' if by else ''})"

    def _odds_as_played(self, changes: str) -> str:
        """Where the player has a policy for every decision, only an opponent has anything left to decide."""
        if self.by and not self.strong:
            return self._odds(changes)
        return f"{self.subject.game}{self.strong * bool(self.by)}{changes}.probability({self.subject.goal})"

    def _solve(self, text: str, definitions: str = "", **options: Any) -> Answer:
        figure = self.workspace.evaluate(text, definitions)
        if self.strong and not self.options.sample:
            options["sample"] = _SEARCHED_GAMES if self.strong in text else _PLAIN_GAMES
        return answer(figure, replace(self.options, runs=1, **options), self.progress)

    def _find(self, name: str, text: str) -> Finding:
        self.progress(name)
        return self._finding(name, text, self._solve(text))

    def _finding(self, name: str, text: str, found: Answer) -> Finding:
        if found.figure is None:
            return Finding(name, None, found.message)
        return Finding(name, found.figure.value, contract=band(text, found.figure.value))

    def fill(self) -> Answer:
        subject, sheet = self.subject, self.sheet
        solved = self._solve(self._odds())
        if _has_failed(solved):
            return solved
        seats, leaders = self._observe_random_play(), [self._finding("best play", self._odds(), solved)]
        if solved.figure is None or solved.figure.value.confidence:
            sides = f"bool({subject.goal}(s)) == (player == {subject.by})" if self.by else f"{subject.goal}(s)"
            self.strong = f".playing(strong_play({subject.score or f'lambda s, player: {sides}'}))"
            if _has_failed(searched := self._solve(self._odds())):
                return searched
            leaders.insert(0, self._finding("strong play", self._odds(), searched))
        best, sheet.player = leaders[0].value, "random play"
        games, explored = ([], []) if best is None else self._observe_leader()
        selectors = self._selectors(games)
        if best or not self.by:
            sheet.skill.append(self._find("random play", self._odds_as_played(f".playing(random_play{self.by})")))
            self._add_single_option(selectors)
        if best and games:
            self._add_rules(games, explored, best)
        sheet.skill += leaders
        if best:
            self._add_options(selectors, games, best)
        self._add_seats(seats)
        states = sum(each.counts.get("state", 0) for each in solved.evidence)
        self._add_lengths(games, is_small=states <= _SMALL and not self.strong)
        return Answer(figure=solved.figure, notes=list(dict.fromkeys([*solved.notes, *self.notes])), sheet=sheet)

    def _observe_random_play(self) -> list[int]:
        """Gives the seats."""
        decisions = 0
        while len(self.random_games) < _RANDOM_GAMES and decisions < _RANDOM_DECISIONS:
            self.random_games.append(observe_game(self.bound_game, self.random))
            decisions += len(self.random_games[-1].decisions)
        seats = sorted({each.by for game in self.random_games for each in game.decisions} | {self.subject.by})
        self.by = f", by={self.subject.by}" * (len(seats) > 1)
        return seats

    def _observe_leader(self) -> tuple[list[ObservedGame], list[ObservedGame]]:
        if not self.strong:
            return self._observe_best_play()
        self.progress("strong play's moves")
        played = self.workspace.evaluate(self.subject.game + self.strong)._bound_game()
        prepare_players(played, CheckContext(self.options))
        self.sheet.player = "strong play"
        return [observe_game(played, self.random) for _ in range(self.options.sample or _SEARCHED_GAMES)], []

    def _observe_best_play(self) -> tuple[list[ObservedGame], list[ObservedGame]]:
        """Games under best play, and games that stray from it."""
        self.progress("best play's moves")
        player = self.workspace.evaluate(f"best_play({self._odds()})")
        try:
            advisor = best_strategy(player, self.bound_game, CheckContext(self.options))
        except NoFigure as failure:
            self.notes.append(failure.reason)
            return [], []
        games, explored = list[ObservedGame](), list[ObservedGame]()
        while len(games) < _GAMES:
            games.append(observe_game(self.bound_game, self.random, advisor))
            if len(games) % 2:
                explored.append(observe_game(self.bound_game, self.random, advisor, _EXPLORATION))
            if isinstance(advisor, Greedy) and advisor.work >= _MAX_REPLAYS and len(games) >= _MIN_GAMES:
                break
        self.sheet.player = "best play"
        return games, explored

    def _own(self, games: list[ObservedGame]) -> list[Observation]:
        return [each for game in games for each in game.decisions if each.by == self.subject.by]

    def _selectors(self, games: list[ObservedGame]) -> dict[tuple[str, str], str]:
        """By decision and label, the test for each option that the player is seen to have a choice about."""
        tests, uses = defaultdict[str, dict[str, str]](dict), Counter[tuple[str, str]]()
        for weight, seen in ((_RANDOM_DECISIONS, self._own(games)), (1, self._own(self.random_games))):
            for each in (each for each in seen if each.options[1:]):
                for k, option in enumerate(each.options):
                    if selector := selector_for(option, self.workspace.names):
                        tests[each.decision].setdefault(*selector)
                        uses[each.decision, selector[0]] += weight * (k == each.taken)
                    else:
                        self.notes.append(f"Some options of {each.decision!r} are left out. Give each a `name`.")
        found: dict[tuple[str, str], str] = {}
        for decision, by_label in tests.items():
            for number, truth in (("0", "False"), ("1", "True")):
                if number in by_label and truth in by_label:  # `==` cannot tell them apart.
                    by_label[number] = f"(option == {number} and option is not {truth})"
                    by_label[truth] = f"(option is {truth})"
            labels = sorted(by_label, key=lambda label: -uses[decision, label])
            is_amount = all(label.lstrip("-").isdigit() for label in labels)
            most = _MAX_OPTIONS_OF_MANY if is_amount and len(labels) > 2 * _MAX_OPTIONS_OF_MANY else _MAX_OPTIONS
            if labels[most:]:
                self.notes.append(
                    f"Only the {most} most taken of the {len(labels)} options of {decision!r} are weighed."
                )
            found |= {(decision, label): by_label[label] for label in labels[:most]}
        return found

    def _add_single_option(self, selectors: dict[tuple[str, str], str]) -> None:
        findings = []
        for (decision, label), test in list(selectors.items())[
            : _MAX_SEARCHED_SINGLES if self.strong and self.by else _MAX_SINGLES
        ]:
            others = (
                f"lambda option: option != {label}" if test == f"option == {label}" else f"lambda option: not {test}"
            )
            game = f".without({decision!r}, {others}{self.by}).playing(random_play{self.by})"
            findings.append(
                self._find(f"best single option ({decision} {label}, whenever it can)", self._odds_as_played(game))
            )
        if known := [(each.value.sampled or each.value.low, -k) for k, each in enumerate(findings) if each.value]:
            self.sheet.skill.append(findings[-max(known)[1]])

    def _add_rules(self, games: list[ObservedGame], explored: list[ObservedGame], best: Estimate) -> None:
        weighted = defaultdict[str, list[tuple[Observation, float]]](list)
        for weight, group in ((1, games), (_EXPLORED_WEIGHT, explored), (0, self.random_games)):
            for each in self._own(group):
                weighted[each.decision].append((each, weight))
        fitters = {decision: TreeFitter(seen, self.workspace.names) for decision, seen in weighted.items()}
        for decision in (decision for decision, fitter in fitters.items() if not fitter.features):
            self.notes.append(
                f"A rule for {decision!r} has nothing to read. Show it numbers or names, with sees= in play.choose."
            )

        def played(names: list[str]) -> str:
            policies = ["random_play"] * bool(self.by) + names  # for a decision that no sampled game met
            return self._odds_as_played("".join(f".playing({name}{self.by})" for name in policies))

        def solve(source: str, names: list[str]) -> Estimate | None:
            self.progress("simple rules")
            figure = self._solve(played(names), source, engine="exhaustive").figure
            return figure.value if figure else None

        for rule in find_rules(fitters, solve, best, self.workspace.names):
            loss = _difference(best, rule.value)
            finding = Finding("best simple rule", rule.value, None, at_least(self._odds(), played(rule.names), loss))
            self.sheet.rules.append(SimpleRule(rule.source, rule.tests, finding, loss))
        self.sheet.skill += [rule.finding for rule in self.sheet.rules[-1:]]

    def _add_options(self, selectors: dict[tuple[str, str], str], games: list[ObservedGame], best: Estimate) -> None:
        names, users = self.workspace.names, Counter[tuple[str, str]]()
        for game in games:
            taken = (
                (each.decision, selector_for(each.options[each.taken], names))
                for each in self._own([game])
                if each.options[1:]
            )
            users.update({(decision, selector[0]) for decision, selector in taken if selector})
        sample = Statistics(Tabulation({None: None}, {None: Fraction(1)}, games=len(games)))
        for (decision, label), test in selectors.items():
            picked = label if test == f"option == {label}" and "/" not in label else f"lambda option: {test}"
            text = self._odds(f".without({decision!r}, {picked}{self.by})")
            finding = self._find(f"without {decision} {label}", text)
            loss = finding.value and _difference(best, finding.value)
            finding = replace(finding, contract=at_least(self._odds(), text, loss) if loss else "")
            share = sample.odds(Fraction(users[decision, label], len(games)), len(selectors)) if games else None
            self.sheet.options.append(OptionUse(decision, label, share, finding, loss))

    def _add_seats(self, seats: list[int]) -> None:
        game, score, own = self.subject.game, self.subject.score, self.subject.by
        if len(seats) > 2 and not (self.strong and score):
            self.notes.append(
                f"Except for the seats, each figure is for player {self.subject.by} if the others team up."
            )
        if len(seats) > 1 and score is None:
            self.notes.append(f"For each seat's odds, give {self.subject.goal} a second parameter: the player.")
        for seat in seats if len(seats) > 1 and score else ():
            text = f"{game}.playing(strong_play({score})).probability(lambda s: {score}(s, {seat}))"
            known = next((each for each in self.sheet.skill if each.name == "strong play" and seat == own), None)
            self.sheet.seats.append(
                replace(known, name=f"player {seat}") if known else self._find(f"player {seat}", text)
            )

    def _add_lengths(self, games: list[ObservedGame], is_small: bool) -> None:
        self.progress("lengths")
        playing = (self.strong or f".playing(best_play({self._odds()}))") if games else ".playing(random_play)"
        text = f"{self.subject.game}{playing}.lengths()"
        found = self._solve(text, engine="exhaustive", max_states=_SMALL).histograms if is_small else []
        if not found:
            sample = Tabulation(games=len(observed := games or self.random_games))
            for steps in (each.steps for each in observed if each.steps is not None):
                sample.add(steps, Fraction(1, len(observed)))
            sample.endless = sample.slack
            statistics = Statistics(sample)
            found = [replace(statistics.histogram(""), endless=statistics.endless() if sample.endless else None)]
        self.sheet.lengths = lengths = replace(found[0], name=f"length under {self.sheet.player}")
        most = dict(lengths.quantiles).get(Fraction(9, 10))
        if most and isinstance(most.high, Fraction):
            self.sheet.lengths_contract = f"{text}.quantile(0.9) <= {most.high}"


def balance_sheet(subject: Subject, workspace: Workspace, options: Options, progress: Callable[[str], None]) -> Answer:
    return _Balancer(subject, workspace, options, progress).fill()
