from fractions import Fraction

import pytest
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from pydantic import PositiveInt

from isogloss.config import CONF, compose, instantiate
from isogloss.errors import UserError
from isogloss.settings import AutoSwitch, Proportion, Settings, Several, Switch, Text, UserPath


class Inner(Settings):
    share: Proportion = 0.5


class Example(Settings):
    k: PositiveInt | None = 1
    overwrite: Switch = False
    lexicon: AutoSwitch = "auto"
    languages: Several[Text] | None = None
    out: UserPath | None = None
    inner: Inner = Inner()


def test_values_are_taken_as_people_give_them(tmp_path):
    values = {"overwrite": "False", "lexicon": "AUTO", "languages": "sw", "out": str(tmp_path), "inner": {"share": 1}}
    expected = {"k": 1, "overwrite": False, "lexicon": "auto", "languages": ["sw"], "out": tmp_path}
    assert Example.checked(values).model_dump() == expected | {"inner": {"share": 1}}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"k": True}, "k=True is not valid; it must be a whole number"),
        ({"k": 0}, "k=0 is not valid; it must be greater than 0"),
        ({"overwrite": "no"}, "overwrite=no is not valid; it must be true or false"),
        ({"overwrite": 1}, "overwrite=1 is not valid; it must be true or false"),
        ({"lexicon": "maybe"}, "lexicon=maybe is not valid; it must be true or false or auto"),
        ({"languages": [False]}, "languages=False is not valid; YAML reads a bare no as False, so put it in quotes"),
        ({"out": 3}, "out=3 is not valid; it must be a path"),
        ({"inner": {"share": float("nan")}}, "inner.share=nan is not valid; it must be a finite number"),
        ({"overwite": True}, "overwite is not a setting; did you mean overwrite?"),
    ],
)
def test_a_bad_value_gets_one_line(values, message):
    with pytest.raises(UserError) as error:
        Example.checked(values)
    assert str(error.value) == message


def test_composing_leaves_a_callers_hydra_alone():
    with initialize_config_dir(str(CONF)):
        theirs = GlobalHydra.instance().hydra
        assert compose("train", {"data": "starter"})["data"]["source"] == "starter"
        assert GlobalHydra.instance().hydra is theirs


@pytest.mark.parametrize("target", ["pathlib.Path.touch", "isogloss.files.write_text"])
def test_a_target_that_the_user_did_not_give_never_runs(tmp_path, target):
    path = {"_target_": "pathlib.Path", "_args_": [str(tmp_path / "ran")]}
    with pytest.raises(UserError, match="could not be built"):
        instantiate({"_target_": target, "_args_": [path, "text"]}, str, key="loss", trusted=["pathlib.Path"])
    assert not (tmp_path / "ran").exists()


def test_a_trusted_target_is_built_and_must_be_of_its_kind():
    config = {"_target_": "fractions.Fraction", "numerator": 6, "denominator": 2}
    assert instantiate(config, Fraction, key="loss", trusted=["fractions.Fraction"]) == 3
    with pytest.raises(UserError, match="is not a str"):
        instantiate(config, str, key="loss", trusted=["fractions.Fraction"])
