"""The English that heuristic mode knows. Everything else that it knows comes from the node."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def pattern(text: str) -> re.Pattern[str]:
    """Alternatives that end at the end of a word. A blank stands for any blanks or hyphens."""
    return re.compile("(?:" + text.replace(" ", r"[\s-]+") + r")(?![^\W_])", re.IGNORECASE)


NOUNS = _set(
    """
    anything data dataset datasets entries entry everything experiment experiments file files graph graphs
    material materials measurement measurements metadata record records result results run runs sample
    samples scan scans set sets specimen specimens studies study
    """
)

# Never a search word by itself, even if a sample happens to be called `test-run-a`.
FILLER = NOUNS | _set(
    """
    a about across all along already also am among an another any anybody anyone anywhere are around as at
    be beam been being between both but by can chess could crystal crystals d did do does doing done during
    each either else ever every for foxden from get gets getting give go got had has have having he her here
    hers him his how i if in into is it its just lab let list ll m many may me might mine more most much
    must my name named names need node now number of off on one ones only onto other others our ours out
    over own per please pls re s same shall she should show so some somebody someone something still such
    take taken test tested testing tests than thank thanks that the their theirs them then there these they
    thing things this those through to too took type types under up upon us use used uses using ve very via
    want was we were what whatever whats when where whether which whichever while who whom whose why will
    with within would yes yet you your
    """
)

# A search word if the node has it, and otherwise passed over.
ORDINARY = _set(
    """
    able access according acquire acquired actually afternoon afterwards again against ago ahead allocation
    alone alright altogether always amount answer anyway appear appears applied apply archive archived area
    ask asked asking assigned associated attached available away awesome back based basically beamtime begin
    behalf belong belonging belongs best bit bring brought browse bunch call called came campaign captured
    care carried carry case cases catalog catalogue catalogued certain chance check checking cheers class
    classified colleague colleagues collect collected collecting collection collections come comes coming
    compare comparing comparison compile complete completed computer concern concerning condition conditions
    conducted connected contain containing contains content contents copies copy corresponding count counted
    counts cover covering covers created curious current currently database day days deal dealing dear
    deposited describe described detail details different dig directory disk display distinct dive draft
    drive dump earlier employ employed end entire enumerate equipment even evening exactly examine examined
    example examples except exist existing exists experimental explore facility fall falls far feature
    features featuring few figure filed filter filtered find finding fine finish finished first flagged
    folder folks follow following form found full further gather gathered gave generated gimme given glance
    going gone good great group groups guess guy guys handy happen happened happens held hello help hey hi
    hit hits hmm hold holding holdings holds home hope hoping hosted hunt hutch id idea identify ids image
    imaged images imaging include included includes including indexed info information inside instead
    instrument interest interested interesting inventory investigate investigated involve involved involves
    involving item items job jobs keep kept keyword kind kindly kinds know known labeled labelled laptop
    last later lead led left less lie lies like line linked listed listing lists little live lives load
    loaded loading loads local locate located location locations logged long look looked looking looks
    lookup lot lots love machine made make marked match matches matching matter maybe mean means measure
    measured measuring meet mention mentioned mentioning mentions method methods mind mode moment morning
    myself narrow near needed needs new next nice night note noted obtained offline ok okay old once open
    order originate originating ourselves output overall overview owned paper part particular past path
    paths pattern patterns people perform performed perhaps period person pertain pertaining photon pick
    piece pieces place plan plot point possible possibly present previous previously print probably probed
    produce produced project projects provide pull put query question quick quickly quite ran range rather
    raw read ready really recall recent recently recorded refer reference referencing referring regard
    regarding regardless related relating relevant remaining remember remind report repository request
    requested respect rest restrict retrieve retrieved return review right round running said saw say says
    scanned scientist search searching see seeing seek seem seems seen select selected send sent series
    server session sessions setting settings setup several share shift shifts shoot shot showing shown shows
    similar simply sit site sitting somewhere soon sorry sort sorts source specific specifically spot start
    started station stop storage store stored student students studied stuff subject submitted suppose sure
    surface system table tag tagged taking talk tally team teams tell term text thesis think though thought
    till time times today together tomorrow tonight top topic total touch tried try trying turn undergo
    undergoing underwent unique until uploaded user users value values variant variants various version
    versions view visit visits wanna wanted wants way week well went whole window wish wonder wondering word
    work worked working works write writing written yeah year years yesterday
    """
)

# "Inconel alloy" and "LaB6 standard" say what kind of thing it is, whether or not the records do.
KINDS = _set(
    """
    alloy calibration ceramic compound enzyme metal mineral oxide plastic polymer powder protein solution
    standard steel superalloy
    """
)

_COPY = r"(?:local )?cop(?:y|ies)"
DOWNLOAD = pattern(
    rf"download(?:ing)?|fetch|save|grab|export|dl|pull down|bring down|{_COPY} of|local cop(?:y|ies)|locally|^copy"
    r"|(?:on|onto|to) (?:(?:my|the|this|our) )?(?:local )?(?:disk|laptop|machine|computer|drive|workstation)"
)
PROCESS = pattern(
    r"(?:re-?)?(?:process|analy[sz]e)|derive|register|publish|crunch|^reduce"
    r"|(?:re-?)?(?:processing|analysis|analyses)(?: (?:pipeline|workflow|step|job))?|pipeline|workflow|processor"
    r"|(?:create|make|produce|generate) (?:(?:a|the) )?derived"
)
# A question about an action, as opposed to a request for one.
ASKS_ABOUT = pattern(
    r"(?:which|what|how|when|where|why|who|is|are|was|were|did|does|has|do (?:we|you|i)|have (?:we|you|i))(?! about)"
)
NEGATION = pattern(
    r"not|no|non|never|neither|none of|without|w/o|except(?:ing)?|exclud(?:e|es|ing)|other than|rather than|instead of"
    r"|(?:apart|aside|away) from|outside|besides|minus|skip(?:ping)?|ignor(?:e|ing)|omit(?:ting)?|drop|remove|hide|sans"
    r"|(?:leave|leaving|filter|take) out"
    r"|(?:all|everything|anything|anywhere|anyone|any \w+|every \w+|all \w+) but(?! only| just)"
    r"|save for|barring|lack(?:s|ing)?|missing|unrelated|with the exception"
)
# Phrases that would otherwise read as a negation, a filter or a sample.
IDLE = pattern(
    r"not (?:sure|know|remember|recall|mind|care|only|just|forget)|no (?:matter|idea|rush)|or not|so far"
    r"|as well|by the way"
    r"|(?:do|did|is|are|was|were|have|ca|could) not (?:we|there|you|i)|x rays?(?! (?:scatt|fluor|absorp))|xrays?"
    r"|every single|print(?= (?:me|out|the|all|a|every))|in total|(?:in|as) (?:a|one) batch|at once|raw data"
    r"|(?:up|out|it|them) for me"
)
AND = pattern(r"and|plus|as well as|along with|together with")
OR = pattern(r"and/or|or|nor|versus|vs")

NUMBERS = {
    word: number
    for number, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1
    )
}
