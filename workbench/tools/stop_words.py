"""English stop words. Each kind of search adds those that say nothing in its own field."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = word_set(
    """
    a about all also am an any are as at be been being but by can could d did do does doing for from get
    gets getting got had has have he her here his how i if in into is it its just ll m may me might much
    must my need of on one our please re s she should so some still than that the their them then there
    these they this those to too us ve very want was we were what when where whether which while who whom
    whose why will with would you your
    """
)
