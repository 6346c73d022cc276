"""Whose a study's rules are, and what they say."""

from dataclasses import dataclass

from dermotrace.core.errors import UserError
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Rules
from dermotrace.core.study.study import NO_RULES, Study


class OthersRules(UserError):
    """The rules belong to another reader, so changing them takes `overriding`."""


@dataclass(frozen=True)
class RuleChange:
    """A reader's change of the rules. `owner` is whose they were then, if somebody else's."""

    reader: str
    rules: Rules
    owner: str = ""


def rule_changes(study: Study) -> list[RuleChange]:
    """Every change, oldest first. Rules belong to whoever set them, until that reader lifts all."""
    changes, owner = [], ""
    for reader, rules in study.history(Rules):
        is_own = reader_key(owner or reader) == reader_key(reader)
        changes.append(RuleChange(reader, rules, "" if is_own else owner))
        if is_own:
            owner = "" if same_rules(rules, NO_RULES) else reader
    return changes


def rules_owner(study: Study) -> str:
    """The reader whose rules they are, or "" if there are none."""
    if not (changes := rule_changes(study)):
        return ""
    last = changes[-1]
    return last.owner or ("" if same_rules(last.rules, NO_RULES) else last.reader)


def same_rules(one: Rules, other: Rules) -> bool:
    first, second = (
        (r.blind, r.shows_proposals, r.until_closed, r.closed, r.model) for r in (one, other)
    )
    return first == second


def rules_in_words(rules: Rules) -> str:
    if rules.closed:
        return "The study is closed, and nothing is hidden."
    until = "the study is closed" if rules.until_closed else "the reader accepts"
    hidden = f"hidden until {until}"
    words = (
        f"Proposals are {'shown' if rules.shows_proposals else hidden}. "
        f"References and colleagues are {hidden if rules.blind else 'shown'}."
    )
    return f"{words} The model is fixed." if rules.model else words
