"""Split pasted text into tokens, each with a one-letter kind, so that grammars are patterns over kinds.

N number     M measure    L "95% CI"    B "upper limit"    S "SE"    P "P=0.06"    R "IQR", "SD", "±"
% per cent   t "to"       - a dash that follows a number   o "of"    d "lower", "fewer"    u "higher"
w any other word          ( ) , ; / . punctuation
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache

from counterprior.errors import InputError
from counterprior.inputs.measures import ABBREVIATIONS, WORDS, spaced
from counterprior.limits import PASTED_CHARACTERS, require_within

# Ways of stating an effect that need more than their name to become one of the measures.
_CHANGES = {
    "absolute_fall": r"absolute (?:risk )?(?:reductions?|decreases?)|(?-i:ARR)"
    r"|(?:reductions?|decreases?) in (?:the )?absolute risk",
    "absolute_rise": r"absolute (?:risk )?increases?|(?-i:ARI)|increases? in (?:the )?absolute risk",
    "relative_fall": r"(?:relative|proportional) (?:\w+ )?(?:reductions?|decreases?)|(?-i:RRR|VE)"
    r"|(?:reductions?|decreases?) in (?:the )?relative risk|(?:vaccine|protective) (?:efficacy|effectiveness)",
    "relative_rise": r"(?:relative|proportional) (?:\w+ )?increases?|(?-i:RRI)|increases? in (?:the )?relative risk",
    "unsupported": r"relative (?:\w+ )?(?:differences?|changes?)|numbers? needed to \w+|(?-i:NN[TH][BH]?|AUC)"
    r"|correlation|(?:cost effectiveness|likelihood) ratios?|(?-i:ICER)",
}
# Words that may describe a finding in passing ("no difference in deaths") rather than name its measure.
LOOSE = {
    "efficacy": r"(?:efficacy|effectiveness)(?=[,:=]|\s(?:against|of|was|in|-?\d))|(?<=%\s)effective",
    "fall": r"reductions?|decreased?|reduced|lowered",
    "rise": r"increased?",
    "difference": r"differences?|diff|diff[eé]rence|differenz|diferencia|treatment effect|effect size"
    r"|(?-i:ETD)",
}
MEASURES = {**_CHANGES, **WORDS, **LOOSE}  # the longer name first: "relative risk reduction", "relative risk"
UNITS = r"(?:kg|cm|mm(?: ?hg)?|[mμn]mol|m[lg]/\w+|ml|kpa|bpm|kcal|m/s|(?:minute|hour|day|week|month|point)s)"
CROSS_REFERENCE = r"(?:e?tables?|e?fig(?:ure)?s?|appendix|additional file)"
SMALL_NUMBERS = "none one two three four five six seven eight nine ten eleven twelve"

_END = r"(?![^\W\d])"
_SIDED = r"(?:one|two|1|2)[ -]?(?:sided|tailed)"
_LEVEL = r"[5-9]\d(?:[.,]\d+)? ?(?:%|per ?cent)"
_USUAL_LEVEL = r"(?:80|9\d(?:\.\d+)?)"  # one that is plain without its "%" or its "CI"
_INTERVAL = (
    r"(?:(?:confidence|credible|credibility|uncertainty|compatibility|posterior|prediction)[ -](?:intervals?"
    r"|limits?|bounds?)|konfidenzintervall|intervalle de confiance|intervalo de confian[zç]a"
    r"|highest (?:posterior )?density intervals?|conf\.? int(?:erval)?|c\.i\.?|cr?[il]s?|ic|ki|bi|ui|hdi"
    r"|hpdi?|(?-i:PI))"
)
_QUALIFIER = rf"(?:{_SIDED}|bayesian|exact|wald|bootstrap(?:ped)?|adjusted|repeated|nominal|equal-tailed)"
_LOG = r"(?:(?:natural )?(?:log(?:10|2|e)?|ln)(?: of the)?[ _(-]{0,2})?"
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+)(?:\.\d+)?(?!\d)|\d+,\d+(?!\d|\.\d)|\d*\.\d+|\d+)"
    r"(?:e[-+]?\d{1,3}(?!\d))?"
)
# "2.3 lower" is a direction; "in the lower dose group" is not.
_NOT_AFTER = "".join(
    rf"(?<!\b{word} )" for word in ("the", "a", "with", "in", "and", "of", "at", "for", "on")
)
_SIZE = rf"[-−+]?(?:{_DIGITS})(?![.,]?\d| ?/| of \d)(?: ?%| ?percent(?:age points?)?)?"
_MARGIN = r"(?:margins?|(?:non-?inferiority|equivalence) (?:margins?|limit|bound(?:ary)?|threshold))"
_OF_MEASURE = r"(?: (?:for|of|on) (?:the |an? )?(?:non-?inferiority|(?:\w+ )?(?:ratio|difference)|[ohr]r))?"
_NOT_REACHED = r"(?:not (?:yet )?(?:been )?(?:reached|estimable|evaluable)|(?-i:N[RE]))\b"
_RULES = {
    # A margin, or what a limit had to stay within, is neither an estimate nor a limit.
    "w margin": rf"{_MARGIN}{_OF_MEASURE}(?:(?: (?:of|was|is|set|at))*[ ,:=]*[<>≤≥±]? ?{_SIZE}| [(\[]{_SIZE}[)\]])"
    rf"|{_SIZE}(?:[ -](?:percentage[ -])?points?)? (?:pre-?specified )?{_MARGIN}(?![ ,:=]*(?:of )?[-−]?\d)"
    rf"|(?:below|above|exceed(?:ed|ing|s)?|exclud(?:e|ed|ing)) {_SIZE}",
    "P": rf"(?:{_SIDED} )?p(?:[ -]?values?)?(?:[ _]?(?:for )?(?:non-?inferiority|superiority|interaction"
    rf"|heterogeneity|trend|equivalence))?[ ,]*(?:[=<>≤≥:]+|of|was|is| ) ?(?:{_DIGITS})",
    "L": rf"(?:{_QUALIFIER} )*(?:{_LEVEL}[ -]*(?:{_QUALIFIER} |(?!point|lower|higher)[a-z-]{{4,}} ){{0,3}}?"
    rf"(?:{_INTERVAL}|interval)"
    rf"|{_LEVEL} ?[(\[]ci[)\]]|{_USUAL_LEVEL} (?=confidence){_INTERVAL}"
    rf"|{_INTERVAL}{_END}(?:[ _]?[(\[{{]?{_LEVEL}[)\]}}]?(?! ?(?:to|-(?! ?[\d.]+ (?:to|-))|−(?![\d.]+%? to)))"
    rf"|_?{_USUAL_LEVEL}(?=[ :=]+[-−(\d]))?){_END}"
    rf"(?: ?[(\[{{]{_INTERVAL}[)\]}}])?|{_USUAL_LEVEL} ?ci{_END}|(?<=[(\[{{]){_USUAL_LEVEL} ?%(?=[:,] ?[-−]?[\d.])",
    "B": r"(?:upper|lower)(?:[ -](?:bound(?:ary)?|limit|end)\b|(?= (?:(?:one|two|1|2)-sided )?\d\d[.\d]*% ?c))",
    "S": rf"(?:standard error|std\.? ?err(?:or)?|s\.e\.|sem?){_END}(?: ?[(\[]se[)\]])?",
    "R": rf"(?:iqr|(?:interquartile )?range|sd|standard deviation){_END}|±|\+/-",
    "%": r"%(?:[ -]?points?)?|(?:per ?cent(?:age)?(?:[ -]points?)?|pp|p\.p\.)(?!\w)",
    "M": rf"{_LOG}(?:{'|'.join(map(spaced, MEASURES.values()))}|(?-i:{'|'.join(ABBREVIATIONS.values())})"
    rf"|(?:^|(?<=[(;])|(?<=; )|(?<=log)|(?<=log ))(?:a?(?:or|hr|rr|irr|rd|md)|smd)(?=[ ,:=)]*[-−+.\d])){_END}",
    "t": rf"(?:to|and|bis|à|a|tot)(?= ?[-−+$£€]* ?(?:\.?\d|∞|inf)){_END}|\.\.+|~",
    "o": rf"(?:out of|of|among)(?: the)?{_END}",
    "d": rf"{_NOT_AFTER}(?:lower|fewer|less|shorter|smaller){_END}(?! (?:dose|limb|is|scores? (?:are|is|indicat)))",
    "u": rf"(?:higher|more|greater|longer|larger){_END}",
    # Numbers that belong to a name, a time or a side statistic are words.
    "w": r"(?:at|by|after|on|through|to|in) (?:day|week|month|year) \d+(?![.,]?\d)"
    r"|(?:group|arm|grade|stage|type|phase) \d(?![.,]?\d| ?/| of)"
    rf"|{CROSS_REFERENCE}\.? ?s?\d\d?[a-z]?\b(?![.,]\d| ?[/%])"
    r"|(?<=the )\d+(?= (?:group|arm)\b)"
    r"|(?:at|after|over|within) \d+(?:\.\d+)? (?:hour|day|week|month|year)s?"
    r"|/ ?1\.73(?= ?m)|per \d[\d.]*(?:[, ]000)*|(?:[nkzt]|df|i2|tau2?|chi2?) ?= ?-?\d[\d.]*%?"
    rf"|{_DIGITS}-(?!fold|to\b|inf|{_NOT_REACHED})[^\W\d]+",
    "N": rf"(?:[-−+] ?)?(?:(?:US)?[$£€] ?[-−]?)?(?:{_DIGITS}|∞|inf(?:inity)?\b)"
    rf"|(?:{SMALL_NUMBERS.replace(' ', '|')}|zero)(?= (?:of|out of|[(\[]\d))",
    "-": rf"[-−](?= ?[-−+] ?[$£€]?\.?\d)|(?<=[\dRE])-(?={_NOT_REACHED})",
    "word": r"[^\W\d]\w*(?:-(?!ratio|diff|(?<=\bN[RE]-)N[RE]\b)\w+|/[^\W\d]\w*)*",
    "(": r"[(\[{]",
    ")": r"[)\]}]",
    ",": r"[,:=]",
    ";": r";",
    "/": r"/",
    "<": r"[<>≤≥]",
    ".": r"(?<!vs)\.(?= (?-i:[A-Z]))",
}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    digits: str = ""  # of a number, as Python writes it

    @property
    def value(self) -> float:
        return float(self.digits)


@dataclass(frozen=True)
class Tokens:
    text: str
    items: list[Token]
    kinds: str

    def __getitem__(self, index: int) -> Token:
        return self.items[index]

    def signed(self, index: int) -> float:
        """A number with the sign that its words give it: "2.3 points lower", "12 fewer per 1000"."""
        value = self.items[index].value
        return -abs(value) if re.match(r"N%?[w/]{0,3}d", self.kinds[index:]) else value

    def follows(self, measure: int, number: int) -> bool:
        """Whether a number comes straight after a measure: "HR, 0.87", "the hazard ratio [HR] was 0.87"."""
        words = [token.text.lower() for token in self.items[measure:number] if token.kind not in "M(),"]
        return measure < number and words in ([], ["was"], ["is"], ["of"])

    def between(self, first: int, last: int) -> str:
        """The text from token `first` up to token `last`, which is left out."""
        starts = [*(token.start for token in self.items), len(self.text)]
        return self.text[starts[max(first, 0)] : starts[min(last, len(self.items))]].strip()


def tokenise(pasted: str) -> Tokens:
    """The tokens of a pasted result.

    >>> tokenise("HR 0·87 (95% CI 0·75–1·01); p=0·06").kinds
    'MN(LN-N);P'
    """
    require_within(len(pasted), PASTED_CHARACTERS, "characters")
    text = _normalise(pasted)
    decimal_comma = re.search(r"(?<![\d.,])(?:0,\d+|\d+,\d\d?)(?!\d|\.\d)", text) is not None
    kinds = [kind[0] for kind in _RULES]
    items: list[Token] = []
    position = 0
    of_times = re.search(r"(?i)\bmedian\b.*(?:\bHR\b|hazard)", text) is not None
    while match := _scanner().search(text, position):
        kind, word, position = kinds[int(str(match.lastgroup)[1:])], match[0], match.end()
        if of_times and (endless := re.compile(_NOT_REACHED, re.I).match(text, match.start())):
            if items and items[-1].text in ("to", "and"):
                items[-1] = replace(items[-1], kind="t")
            items.append(Token("N", endless[0], match.start(), "inf"))
            position = endless.end()
            continue
        if kind == "N" and word[0] in "-−" and items and items[-1].kind in "N%":
            kind, word, position = "-", word[0], match.start() + 1
        digits = ""
        if kind == "N":
            digits = _digits(word, decimal_comma)
        elif kind == "P":
            digits = _digits(re.findall(_DIGITS, word, re.IGNORECASE)[-1], decimal_comma=True)
        items.append(Token(kind, word, match.start(), digits))
    return Tokens(text, items, "".join(token.kind for token in items))


def measure_named(token: Token) -> tuple[str, bool]:
    """The key in MEASURES of a measure token, and whether its logarithm is meant."""
    if re.match(r"(?i)log(10|2)", token.text):
        raise InputError(f'"{token.text}" is not a natural logarithm. Give the ratio itself.')
    words = re.sub(f"(?i)^{_LOG}", "", token.text)
    patterns = [*MEASURES.items(), *ABBREVIATIONS.items()]
    found = (name for name, pattern in patterns if re.fullmatch(spaced(pattern), words, re.IGNORECASE))
    name = next(found, "efficacy")  # whose pattern needs the words around it
    return name, words != token.text


def sides_named(text: str) -> int | None:
    """1 or 2, if the text says "one-sided" or "two-tailed"."""
    found = re.search(_SIDED, text, re.IGNORECASE)
    return None if found is None else 1 if found[0][0] in "1oO" else 2


@cache
def _scanner() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<k{index}>{rule})" for index, rule in enumerate(_RULES.values())), re.I)


def _normalise(text: str) -> str:
    text = re.sub(r"[\u00ad\u200b-\u200f\u2060\ufeff*†‡§]", "", text)
    text = re.sub(r"(?<=\d)[⁰¹²³⁴-⁹]+", " ", re.sub(r"10⁻", "10^-", text).translate({0xB4: "'"}))
    text = unicodedata.normalize("NFKC", text)
    text = (
        re.sub(r"[\u2010-\u2015\u2043]", "-", text)
        .replace("’", "'")
        .replace("⁄", "/")
        .replace("‰", " per 1000 ")
    )
    text = re.sub(r"(?<=\d)[·∙⋅•‧](?=\d)", ".", text)
    text = re.sub(r"(?i)(?<=[a-z]) ?− ?(?=[a-z]{2})(?!inf)", " minus ", text)
    text = re.sub(r"(?i)(difference[^()\d]*\([a-z ]+) - (?=[a-z ]+\))", r"\1 minus ", text)
    text = re.sub(r"\t|\|", " , ", text)  # cells of a table: "44<tab>124" is not 44,124
    text = re.sub(r"(?<=\d) ?[×x] ?10\^?[-−](?=\d)", "e-", text)
    return " ".join(text.split())


def _digits(word: str, decimal_comma: bool) -> str:
    word = word.lower()
    if word in (small := SMALL_NUMBERS.split()) or word == "zero":
        return str(small.index(word)) if word != "zero" else "0"
    digits = re.sub(r"us|[$£€ ']", "", word).replace("−", "-").replace("∞", "inf")
    digits = re.sub(r"^[-+]{2}", "-", digits)
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?(e.*)?", digits)
    if grouped and not (decimal_comma and digits.count(",") == 1 and "." not in digits):
        return digits.replace(",", "")
    return digits.replace(",", ".")
