import pytest

from workbench.campaigns import model_replies


def test_a_reply_is_tidied():
    reply = {"grade": "7", "reason": " It held. ", "other": 1}
    assert model_replies.grade(reply) == {"grade": 7.0, "reason": "It held."}


@pytest.mark.parametrize("reply", [{"grade": 11, "reason": " "}, {"grade": "nan", "reason": 3}, {}, []])
def test_the_model_is_told_every_wrong_field(reply):
    with pytest.raises(ValueError) as raised:
        model_replies.grade(reply)
    assert str(raised.value) == "grade must be a number from -10 to 10; reason must be given, as text."
