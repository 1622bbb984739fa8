"""From a preset in conf/rules/, and a user's changes to it, to the rules themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, InstanceOf

from isogloss.config import compose, instantiate, targets_in
from isogloss.errors import UserError
from isogloss.filtering.rule import Rule
from isogloss.settings import Settings, Switch

# Each of these keys sets one argument of one rule.
_ARGUMENTS = {
    "drop_duplicates": ("duplicate", "enabled"),
    "min_words": ("length", "min_words"),
    "max_words": ("length", "max_words"),
    "max_overlap": ("overlap", "max_overlap"),
    "max_imbalance": ("imbalance", "max_imbalance"),
    "check_language": ("language", "enabled"),
}
_UNCHANGED: dict[str, object] = {"rules": {}, "margin_only": False, **dict.fromkeys(_ARGUMENTS)}


def _is_off(value: object) -> bool:
    return str(value).lower() in ("false", "off")


type Limit[T] = Annotated[T | Literal["false"] | None, BeforeValidator(lambda v: "false" if _is_off(v) else v)]
type Enabled = Annotated[Switch | None, BeforeValidator(lambda value: False if _is_off(value) else value)]


@dataclass(frozen=True)
class RuleSet:
    rules: Mapping[str, Rule]
    """By name, in order. A pair is counted under the first that drops it."""
    margin_only: bool = False
    """Rank by the ratio margin alone, as the paper does."""

    def description(self) -> dict[str, object]:
        """Each rule's class and plain attributes, for the record beside an output."""
        rules = {
            name: {"_target_": f"{type(rule).__module__}.{type(rule).__qualname__}"}
            | {key: value for key, value in vars(rule).items() if isinstance(value, str | int | float | None)}
            for name, rule in self.rules.items()
        }
        flat = {key: rules.get(name, {}).get(argument) for key, (name, argument) in _ARGUMENTS.items()}
        return {**flat, "margin_only": self.margin_only, "rules": rules}


class RuleKeys(Settings):
    """The filter's keys that choose its rules. None leaves a rule as the preset has it, and false turns it off."""

    rules: dict[str, dict[str, Any] | InstanceOf[Rule] | None]
    margin_only: Switch
    drop_duplicates: Enabled
    min_words: Limit[Annotated[int, Field(ge=0)]]
    max_words: Limit[Annotated[int, Field(ge=1)]]
    max_overlap: Limit[Annotated[float, Field(ge=0.01, le=1)]]
    max_imbalance: Limit[Annotated[float, Field(ge=1)]]
    check_language: Enabled

    def rule_set(self) -> RuleSet:
        configs = {name: config for name, config in self.rules.items() if config is not None}
        for key, (name, argument) in _ARGUMENTS.items():
            value, config = getattr(self, key), configs.get(name)
            if not isinstance(config, dict):
                if value is not None:
                    raise UserError(f"{key}= is for the rule rules.{name}, which was replaced or removed; leave it out")
                continue
            if value is None:  # the preset's own may have been set by its full name, and is checked in the same way
                value = getattr(RuleKeys.checked(_UNCHANGED | {key: config.get(argument)}), key)
            if value is not None:
                configs[name] = config | {argument: None if value == "false" else value}
        rules = {
            name: instantiate(config, Rule, key=f"rules.{name}", trusted=targets_in(config))  # type: ignore[type-abstract]
            for name, config in configs.items()
        }
        return RuleSet(rules, self.margin_only)


def preset_rules(preset: str = "default", **changes: object) -> RuleSet:
    """
    >>> preset_rules("paper", min_words=5, max_words=False).rules["length"]
    Length(min_words=5, max_words=None)
    """
    config = compose("filter", {"rules": preset})
    return RuleKeys.checked({key: config[key] for key in RuleKeys.model_fields} | changes).rule_set()
