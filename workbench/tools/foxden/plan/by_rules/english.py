"""The word lists and patterns of heuristic mode. The rest of its vocabulary comes from the node."""

import re

from workbench.tools.stop_words import STOP_WORDS, word_set


def pattern(text: str) -> re.Pattern[str]:
    """Alternatives that end at the end of a word. A blank stands for any blanks or hyphens."""
    return re.compile("(?:" + text.replace(" ", r"[\s-]+") + r")(?![^\W_])", re.IGNORECASE)


def preceding(wording: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    """A pattern that ends in `$`, sought just before `start`, so that no word costs a pass over the whole text."""
    return wording.search(text, max(0, start - 80), start)


NOUNS = word_set(
    """
    anything data dataset datasets entries entry everything experiment experiments file files graph graphs
    material materials measurement measurements metadata record records result results run runs sample
    samples scan scans set sets specimen specimens studies study
    """
)

# Never a search word by itself, even if a sample happens to be called `test-run-a`.
_NOT_SEARCHED = word_set(
    """
    across along already among another anybody anyone anywhere around beam between both chess crystal
    crystals done during each either else ever every foxden give go having hers him lab let list many mine
    more most name named names node now number off ones only onto other others ours out over own per pls
    same shall show somebody someone something such take taken test tested testing tests thank thanks theirs
    thing things through took type types under up upon use used uses using via whatever whats whichever
    within yes yet
    """
)
FILLER = NOUNS | STOP_WORDS | _NOT_SEARCHED

# A search word if the node has it, and otherwise passed over.
ORDINARY = word_set(
    """
    able abt access according acquire acquired actually add additional advance advisor afternoon afterward
    afterwards again against ah ahead allocation almost alone alright although altogether always amongst
    amount answer anyhow anymore anyway appear appears applied apply appreciate appreciated approach archive
    archived area arrange article ask asked asking assigned assist associated attached attribute attributes
    available away awesome back band based basically basis beamlines beamtime because begin behalf behind
    belong belonged belonging belongs beside bit breakdown brief bring brings brought browse buddy bunch ca
    call called calling calls came campaign cannot captured care carried carry case cases catalog catalogue
    catalogued cc celsius certain chance characterised characterization characterized chart check checked
    checking checks cheers chiefly cite cited cites class classified clue colleague colleagues collect
    collected collecting collection collections come comes coming compare comparing comparison compile
    compiled complete completed comprehensive computer concern concerning condition conditions conduct
    conducted confirm connected consisting contain containing contains content contents context copies copy
    cornell corpus corresponding count counted counts cover covering covers created curious current
    currently database day days db deal dealing dear degrees deliver deposited describe described
    description descriptions detail details determine determined different dig directory discover disk
    display distinct dive down downloaded dr draft drive dug dump echo employ employed end enough entire
    entirely entirety enumerate equipment especially establish even evening everybody everyone exactly
    examine examined example examples except exclusively execute exist existing exists experimental explore
    exported exposed exposure exposures extract fabric fabricnode facility fall falls far feature features
    featuring fetched few figure figures filed filter filtered finally find finding finds fine finish
    finished fire first firstly flagged floating folder folks follow following form found frames full
    further fyi gather gathered gathering gave generally generated gets gimme given gives giving glad glance
    goes going gone gonna got gotta gotten grabbed great group groups guess guy guys hand handle handled
    hands handy happen happened happening happens happy has haul heard held hello help helpful helping helps
    hence hey hi hit hits hiya hm hmm hold holding holdings holds home hope hoping hosted however hunt hutch
    id idea identify idk ids image imaged images imaging include included includes including inclusive
    inclusively indeed index indexed info information inquire inside inspect inspected instead instrument
    interest interested interesting interestingly interests inventory investigate investigated
    investigations involve involved involves involving item items itself job jobs keep keeping keeps kept
    kev keyword kicking kind kinda kindly kinds knew know known knows label labeled labelled labels laptop
    last launch laying learn leave led left lemme less let lets level levels library lie lies like line
    linked listed listing listings lists literally little live lives load loaded loading loads local locate
    located location locations logged long look looked looking looks lookup lot lots love lowdown lying
    machine madam made mainly make makes making manuscript marked match matches matching mate matter maybe
    mean means meant measure measured measuring meet meeting mention mentioned mentioning mentions method
    methods mind mode moment morning mostly mounted mpa myself namely narrow near nearly needed needing
    needs nice night nobody none normally note notebook noted nothing numbered numbers observation
    observations observe obtain obtained offer offline oh ok okay once open option order originate
    originating otherwise ought ourselves output overall overview owned owns part particular particularly
    pass past path paths pattern patterns people perform performed perhaps period person pertain pertaining
    pertains pertinent photon pick piece pieces place plan plot plz point pointing points pool possible
    possibly postdoc poster present previous previously print probably probed produce produced prof
    professor project projects properties property provide provided publication pull purely put puts
    quantity query question quick quickly quite ran range rather raw reach read reading readings ready
    really reason recall recap receive recorded recover refer reference referencing referring refers regard
    regarding regardless regime region registry relate related relates relating relation relevant remaining
    remember remind repo report reported repository represent represented request requested requesting
    require required requires respect respective rest restrict retrieve retrieved return review reviewed
    reviewing revisit right round routine rundown runner running said saved saw say says scanned scientist
    scope script search searching see seeing seek seem seems seen select selected seminar send sending sends
    sent series server session sessions setting settings setup setups several share shift shifts shoot shot
    showing shown shows similar simply sir sit site sitting size sized slide slides solely somehow somewhere
    soon sorry sort sorted sorts source sourced specific specifically spit spot start started stash station
    statistics stats step steps stop storage store stored strictly stuck student students studied stuff
    subject submit submitted summarise summarize summary supervisor suppose sure synchrotron system table
    tables tabulate tag tagged taker takes taking talk tally team teams tell tells term text themselves then
    therefore therein thereof thesis think though thought throughout throw thus thx tied till time times
    title titles together told tomorrow top topic total totals touch toward towards trace track tracked
    tried tries try trying turn turned turns twice typically u uh um undergo undergoing understand underwent
    unearth unique unit units unless until uploaded ur urgent urgently useful user users uses usually
    utilised utilized utilizing value values variant variants various verify version versions view visit
    visits walk wanna wanted wanting wants way week well went whatsoever whenever whereby wherever whilst
    whoever whole willing window wish wo wonder wondering word work worked working works write writing
    written ya yall yeah year years yo yourself
    """
)

# These may ask for something that no filter gives, so the user is told that they were passed over.
VAGUE = word_set("""
    above after ago bad before below best earlier good later new next old paper recent recently today
    tonight
    """)

# Requests in plain words that no plan can meet, and what the user is told.
UNMET = [
    (
        pattern(r"\b(?:matching|corresponding|associated|related) calibra\w+"),
        "Calibrations are not paired with scans. Narrow them by beamline, cycle or BTR.",
    ),
    (
        pattern(r"\bhow (?:big|large)|\bfile sizes?"),
        "The metadata have no file sizes. foxden.files() gives those of a dataset.",
    ),
    (
        pattern(r"\b(?:plot|chart)"),
        "No plot is drawn. In Python, the plan gives a DataFrame, and foxden.preview() plots a file.",
    ),
]

# "Inconel alloy" and "LaB6 standard" say what kind of thing it is, whether or not the records do.
KINDS = word_set(
    """
    alloy calibration ceramic compound enzyme metal mineral oxide plastic polymer powder protein solution
    standard steel superalloy
    """
)

_IMPERATIVE = r"(?:^|(?<=please\s)|(?<=and\s)|(?<=then\s)|(?<=you\s))"
DOWNLOAD = pattern(
    r"download(?:ing)?|fetch|save|grab|export|retrieve|dl|(?:pull|bring) down|cop(?:y|ies) of|local cop(?:y|ies)"
    rf"|locally|offline|{_IMPERATIVE}(?:copy|store|stash|archive|sync|pull(?! (?:up|together|a list)))"
    r"|(?:on|onto|to) (?:(?:my|the|this|our) )?(?:local )?(?:disk|laptop|machine|computer|drive|workstation)"
    r"|to (?:an? )?(?:json )?files?"
)
PROCESS = pattern(
    r"(?:create|make|produce|generate|register|publish) (?:(?:a|the) )?derived"
    rf"|(?:re-?)?(?:process|analy[sz]e)|derive|register|publish|crunch|{_IMPERATIVE}(?:reduce|fit(?: (?:the )?peaks)?)"
    r"|(?:re-?|peak |data )?(?:processing|analysis|analyses|fitting|reduction)|peak fits?|pipeline|workflow|processor"
    r"|compute(?: (?:a|the))?(?: summar(?:y|ies))?"
)
# "I want them processed" is a request, and "which were processed" is not.
WISH = re.compile(r"(?i)(?:\b(?:want|need|like)|^(?:please |can you )?(?:get|have)) (?!to (?:see|know))")
BEING = re.compile(r"(?i)\b(?:been|were|was|are|is)\b")
DONE = pattern(
    r"(?:(?P<download>downloaded|saved|fetched|exported)|processed|analy[sz]ed|registered)"
    r"(?=\s*(?:$|[.,?!]|and|please|for|to))"
)
# In "all the 3a data but CeO2", but not in "all CeO2 but only from 3a".
EVERY = re.compile(r"(?i)\b(?:all|every|everything|any|anything)\b")
BUT = pattern(
    r"but(?! (?:not|no|only|just|also|i|we|with\w*|from|in|on|at|above|below|over|under"
    r"|\w+ed|\w+ing|exclude|skip|leave)\b)"
)
# A question about an action, as opposed to a request for one.
ASKS_ABOUT = pattern(
    r"(?:which|what|how|when|where|why|who|is|are|was|were|did|does|has|do (?:we|you|i)|have (?:we|you|i))(?! about)"
)
NEGATION = pattern(
    r"not|no|non|never|neither|none of|without|w/o|except(?:ing)?|exclud(?:e|es|ing)|other than|rather than|instead of"
    r"|(?:apart|aside|away) from|outside|besides|minus|skip(?:ping)?|ignor(?:e|ing)|omit(?:ting)?|drop|remove|hide|sans"
    r"|(?:leave|leaving|filter|take) out"
    r"|(?:all|everything|anything|anywhere|anyone) but(?! only| just)"
    r"|save for|barring|lack(?:s|ing)?|missing|unrelated|with the exception"
)
# Phrases that would otherwise read as a negation, a filter or a sample.
IDLE = pattern(
    r"not (?:sure|know|remember|recall|mind|care|only|just|forget)|no (?:matter|idea|rush)|or not|so far"
    r"|as well|by the way"
    r"|(?:do|did|is|are|was|were|have|ca|could) not (?:we|there|you|i)|x rays?(?! (?:scatt|fluor|absorp))|xrays?"
    r"|every single|print(?= (?:me|out|the|all|a|every))|in total|(?:in|as) (?:a|one) batch|at once|raw data"
    r"|(?:soft|hard) x rays?|how (?:big|large)|(?:(?<=all\s)|(?<=the\s))(?:[2-9]|1\d)(?=\s[a-z])"
    r"|kick off|(?:up|out|it|them) for me"
)
AND = pattern(r"and|plus|as well as|along with|together with")
OR = pattern(r"and/or|or|nor|versus|vs")

NUMBERS = {
    word: number
    for number, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1
    )
}


def is_plain(word: str) -> bool:
    """Whether a word, in any of its regular forms, is English that names no sample."""
    word = word.lower()
    stem = re.sub("(?<=[a-z]{3})(?:e?s|ed|ing)$", "", word)
    undoubled = re.sub(r"(.)\1$", r"\1", stem)
    forms = {word} if stem == word else {word, word.removesuffix("s"), stem, f"{stem}e", undoubled}
    return any(form in FILLER or form in ORDINARY or form in NUMBERS for form in forms)
