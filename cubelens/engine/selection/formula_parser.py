"""Reading a formula as people type it or paste it from a paper, and saying what is wrong with a bad one."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import shortened
from cubelens.engine.selection.formula import FUNCTIONS, NEGATION, Band, BandMean, Operation, Term, readings

MAX_TOKENS, MAX_DEPTH = 400, 30
EXAMPLE = "(R750 - R705) / (R750 + R705)"
ON_MEANS = "Write the mean of a range of bands as mean(R760:R800)."
BRACKETS = {"(": ")", "[": "]", "{": "}"}
SIGNS = str.maketrans("-–—‐*·⋅∙∗÷∕⁄", "−−−−×××××///")  # noqa: RUF001, since papers use these lookalikes
SYNONYMS = {"××": "^", "log": "log10"}  # spectroscopy's log(1/R) is to base 10
DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
POSITION = rf"{DECIMAL}(?: ?(?:nm|cm ?\^?−1))?"
TOKEN = re.compile(  # a band is an R or a Greek rho with a position, or a position with its unit
    rf"(?P<band>[r\u03c1]_? ?(?:{POSITION}|\( ?{POSITION} ?\)|\[ ?{POSITION} ?\]|\{{ ?{POSITION} ?\}})"
    rf"|{DECIMAL} ?(?:nm|cm ?\^?−1))|(?P<number>{DECIMAL}(?:e[+−]?[0-9]+)?)|(?P<name>[^\W\d]\w*)|(?P<sign>××|\S)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str

    @property
    def key(self) -> str:
        return SYNONYMS.get(self.text.lower(), self.text.lower())

    def __str__(self) -> str:
        return f"“{shortened(self.text, 30)}”"


END = Token("end", "")


def parse(text: str) -> Term:
    """Return the tree of a formula, or raise an error that names what is wrong with it."""
    if not isinstance(text, str) or not text.strip():
        raise CubelensError(f"Type a formula, such as {EXAMPLE}.")
    if comma := re.search(r"([0-9]{1,9}),([0-9]{1,9})", text):
        raise CubelensError(f"Write decimals with a point: {comma[1]}.{comma[2]}, not {comma[0]}.")
    tokens = list(islice(_tokens(text), MAX_TOKENS + 1))
    if len(tokens) > MAX_TOKENS:
        raise CubelensError(
            f"The formula is too long: it may have {MAX_TOKENS} bands, numbers and signs. "
            "Write the mean of many bands as mean(R760:R800)."
        )
    term = Parser(tokens).formula()
    if not any(readings(term)):
        raise CubelensError("The formula uses no band. Write the band at 750 nm as R750.")
    return term


def _tokens(text: str) -> Iterator[Token]:
    # Superscripts are marked first, or normalising would turn R800² into R8002.
    text = unicodedata.normalize("NFKC", re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text))
    for match in TOKEN.finditer(" ".join(text.translate(SIGNS).split())):
        token = Token(str(match.lastgroup), match[0])
        if token.kind == "name" and token.key not in (*FUNCTIONS, "mean"):
            raise CubelensError(
                f"The name {token} is unknown. Write bands as R750, and multiply with *. "
                f"The functions are {', '.join(FUNCTIONS)} and mean."
            )
        if token.kind == "sign" and token.key not in "+−×/^:()[]{}":
            raise CubelensError(
                f"A formula cannot hold {token}. Its signs are + - * / ^ and brackets, and a range is mean(R760:R800)."
            )
        yield token


class Parser:
    """A recursive descent parser, with one method for each level of precedence."""

    def __init__(self, tokens: list[Token]) -> None:
        self._ahead, self._last, self._depth = [END, *reversed(tokens)], END, 0

    def formula(self) -> Term:
        term = self._sum()
        self._close(END)
        return term

    @property
    def _next(self) -> Token:
        return self._ahead[-1]

    def _take(self) -> Token:
        self._last = self._ahead.pop()
        return self._last

    def _sum(self) -> Term:
        term = self._product()
        while self._next.key in ("+", "−"):
            term = Operation(self._take().key, (term, self._product()))
        return term

    def _product(self) -> Term:
        term = self._signed()
        while self._next.key in ("×", "/"):
            term = Operation(self._take().key, (term, self._signed()))
        return term

    def _signed(self) -> Term:
        if self._depth > MAX_DEPTH:
            raise CubelensError(f"The formula is nested too deeply. It may have {MAX_DEPTH} levels.")
        self._depth += 1
        if self._next.key in ("+", "−"):
            term = Operation(NEGATION, (self._signed(),)) if self._take().key == "−" else self._signed()
        else:
            term = self._operand()
            if self._next.key == "^":
                term = Operation(self._take().key, (term, self._signed()))
        self._depth -= 1
        return term

    def _operand(self) -> Term:
        if self._next.kind == "band":
            return self._band()
        if self._next.kind == "number":
            return self._number(self._take().text)
        if self._next.key in BRACKETS:
            return self._bracketed()
        if self._next.key == "mean":
            return self._mean()
        if self._next.kind == "name":
            name = self._take().key
            if self._next.key not in BRACKETS:
                raise CubelensError(f"{self._last} needs brackets, as in {name}(R800).")
            return Operation(name, (self._bracketed(),))
        where = f"before {self._next}" if self._last is END else f"after {self._last}"
        raise CubelensError(f"A band or a number is missing {where}.")

    def _number(self, text: str) -> float:
        if math.isinf(number := float(text.replace("−", "-"))):
            raise CubelensError(f"The number in {self._last} is too large.")
        return number

    def _band(self) -> Band:
        text = self._take().key
        return Band(self._number(re.findall(DECIMAL, text)[0]), "cm-1" if "cm" in text else "nm")

    def _bracketed(self) -> Term:
        opening = self._take()
        term = self._sum()
        self._close(opening)
        return term

    def _mean(self) -> BandMean:
        self._take()
        shape = [token.kind if token.kind == "band" else token.key for token in self._ahead[:-6:-1]]
        if shape not in ([opening, "band", ":", "band", closing] for opening, closing in BRACKETS.items()):
            raise CubelensError(ON_MEANS)
        _, first, _, last, _ = self._take(), self._band(), self._take(), self._band(), self._take()
        return BandMean(first, last)

    def _close(self, opening: Token) -> None:
        """Take the bracket that closes `opening`, or the end of the formula if that is `END`."""
        found = self._next
        if found.key == BRACKETS.get(opening.key, END.key):
            self._take()
        elif found is END:
            raise CubelensError(f"A bracket {opening} is never closed. Add “{BRACKETS[opening.key]}”.")
        elif found.key in BRACKETS.values() and opening is END:
            raise CubelensError(f"A bracket {found} is closed but was never opened.")
        elif found.key in BRACKETS.values():
            raise CubelensError(f"The bracket {opening} is closed by {found}. Use “{BRACKETS[opening.key]}”.")
        elif found.key == ":":
            raise CubelensError(ON_MEANS)
        else:
            raise CubelensError(f"A sign is missing between {self._last} and {found}. To multiply, write *.")
