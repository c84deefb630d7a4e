"""Taking out what is not an answer's words: thinking, struck-out text, citation marks, LaTeX, emphasis.

Inline marks are not left to the Markdown parser, which would read the sum 2*3*4 as 234.
"""

import html
import re

from fineval_repro.graders.rules.patterns import lazy

_THOUGHT = (
    r"(?:\w{1,12}[:_]){0,2}(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|analysis"
    r"|monologue|internal|plan(?:ning)?)(?:_\w{1,12})?"
)
# Those that match no named group open a block.
_THINKING_TAG = lazy(
    rf"(?:[<◁]|\[(?=/?think(?:ing)?\]))\|?(?P<end>/|end_of_)?{_THOUGHT}"
    r"(?: \w{1,20}=[^<>]{1,80})? ?\|?[>\]▷]"
    r"|(?P<block>```(?:think|thought|reasoning)(?:(?!```).){0,20000}+```"
    r"|<summary>(?:think|thought|reasoning)(?:(?!</?details|<summary).){0,20000}+)"
    r"|\Athinking\.\.\.(?=\n)|(?P<done>\.\.\.done thinking\.)"
    r"|<\|channel\|>(?:analysis|(?P<final>final<\|message\|>))|(?P<answer><answer>)",
    re.IGNORECASE | re.DOTALL,
)


def without_thinking(text: str) -> str:
    """A block's opening tag may have been part of the prompt, and its closing tag may never have come."""
    if not any(map(text.__contains__, ("<", "[/", "[T", "[t", "◁", "```", "..."))):
        return text.strip()
    kept: list[str] = []
    start, is_thinking = 0, False
    for tag in _THINKING_TAG.finditer(text):
        if not is_thinking:
            kept.append(text[start : tag.start()])
            if tag["end"]:
                kept.clear()
        is_thinking = tag.lastgroup is None
        start = tag.start() if tag["answer"] else tag.end()
    return "\n".join([*kept, "" if is_thinking else text[start:]]).strip()


_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "‑": "-", "–": "-", "—": " -- ", "≈": "="}
_CHARACTERS = str.maketrans(
    {chr(0xFEE0 + code): chr(code) for code in range(ord("!"), ord("~") + 1)}
    | _TYPOGRAPHY
    | {"×": " x ", "⁄": "/", "\u200b": "", "\ufeff": ""}
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(f"{_RAISED}⁻", "0123456789-", "^{}()")
_COMMANDS = {
    "approx": "=", "times": " * ", "cdot": " * ", "div": " / ", "%": "%", "$": "$", "&": "&", "euro": "€",
    "pounds": "£", "boxed": " final answer: ", "fbox": " final answer: ", "\\": "\n",
    **dict.fromkeys((" ", ",", ";", ":", "quad", "qquad"), " "),
}  # fmt: skip
_MARK = (
    r"\[\^[\w-]{1,20}\]|(?<!\bis )(?<!: )\[\d{1,3}(?:(?:, |,(?!\d{3})|-)\d{1,3}){0,9}\]"
    rf"|<su[pb]>[^<]{{0,40}}</su[pb]>|[{_RAISED}]++|[†‡]"
)
_FOOTNOTE = lazy(rf"\n ?({_MARK})[: ].*+")
_MOST_FOOTNOTES = 200

# In order. Each rule has the characters of which one must be present, so that most texts skip most rules.
_REWRITES = [
    (hints, lazy(pattern), replacement)
    for hints, pattern, replacement in (
        ("&", r"&#?\w{2,8};", lambda found: html.unescape(found[0])),
        ("~<", r"(?s)~~[^~]{1,2000}+~~|<(s|del|strike)>.{0,500}?</\1>", ""),
        # Dollar signs that enclose mathematics, and not those of two amounts.
        (
            "$",
            r"\$\$|\$(?=[^$\n]{0,300}+\$)(?<!\\\$)"
            r"((?=[^$\n]{0,300}\\)(?:\\.|[^$\n\\]){1,300}+|[^$\n|]{1,80}+(?<=[\w%)}])(?<![A-Z]))"
            r"\$(?! ?[\d(]|[mbk])",
            r"\1",
        ),
        ("\\{", r"(?<=\d)(?:\\,|\{,\}|,\\!)(?=\d{3})", ","),
        ("\\", r"\\[dt]?frac\{(\d{1,3})\}\{(\d{1,3})\}", r" \1/\2"),
        ("\\", r"\\(?:cite|footnote|begin|end|hspace)\*?\{[^}]{0,200}\}|&(?==)", ""),
        ("\\", r"\\([a-z]++|[^\w\n])", lambda found: _COMMANDS.get(found[1], "")),
        # Powers of ten, before raised digits are taken for citation marks.
        ("<", r"10<sup>(-?\d\d?)</sup>", r"10^\1"),
        (
            f"<^{_RAISED}",
            rf"(?<=\d) {{0,3}}[x*·] {{0,3}}10(\^[{{(]?-?\d\d?[}})]?|⁻?[{_RAISED}]{{1,2}})",
            lambda found: f"e{found[1].translate(_LOWERED)}",
        ),
        # Citation marks, links and HTML.
        (
            f"[<【^†‡\ue200{_RAISED}",
            rf"(?=[\[<【^†‡:\ue200{_RAISED}])(?:\^?(?:{_MARK})|:contentReference\S{{1,40}}\}}|【[^】]{{0,80}}】"
            rf"|\ue200[^\ue201]{{0,80}}\ue201|\^\d\d?\^|(?<=[a-z]{{3}})\^\d\d?\b"
            r"|\[(?i:source|doc|ref|cit|oaicite|chunk|page|p\.|[a-z]\d)[^\]\n]{0,80}\])"
            r"(?:\(http[^)\s]{1,500}\))?",
            "",
        ),
        ("(", r"\((?<=[\d%]\()[1-9a-e]\)|\((?<=illion\()\d\)", ""),
        ("[", r"\[([^\[\]\n]{1,200}+)\]\([^()\s]{1,500}+\)", r"\1"),
        ("<", r"<(?:final_)?answer>", "\nFinal answer: "),
        ("<", r"<h\d>", "\n# "),
        ("<", r"</(?:p|li|tr|h\d)>", "\n"),
        ("<", r"<br ?/?>|</t[dh]>", " "),
        ("<\x1b", r"</?[a-z_]{1,12}(?: \w{1,20}=[^<>]{1,200})?>|<\|\w{1,20}\|>|\x1b\[[\d;]{0,20}m", ""),
        # A bold line is a heading. Then what is left of fractions, code and emphasis.
        ("*", r"(?m)^\*\*([^*\n]{1,100}+)\*\* *+$(?=\s++\S)", r"# \1"),
        ("{", r"\}\{", " / "),
        ("*`{}", r"\*\*|```\w{0,12}$|```\w{1,12}\n|[`{}]", ""),
        ("*_", r"([*_])(?<![\w)%*].)([^\s*_][^*_\n]{0,200}+)(?<! )\1(?![\w(])|__", r"\2"),
        ("~*", r"~(?<=\w~)|\*(?<=\d\*)(?= [a-z])", " "),
    )
]  # fmt: skip


_HINT = lazy(f"[{re.escape(''.join(hints for hints, _, _ in _REWRITES))}]")


def without_markup(text: str) -> str:
    text = _without_footnotes(text if text.isascii() else text.translate(_CHARACTERS))
    present = set(_HINT.findall(text))
    for hints, pattern, replacement in _REWRITES if present else ():
        if not present.isdisjoint(hints):
            text = pattern.sub(replacement, text)
    return text


def _without_footnotes(text: str) -> str:
    """A line that opens with a mark is a footnote if the text above has used that mark."""

    def kept(line: re.Match[str]) -> str:
        return "" if text.find(line[1], 0, line.start()) > 0 else line[0]

    return _FOOTNOTE.sub(kept, text, _MOST_FOOTNOTES)


def folded(text: str) -> str:
    """For finding a phrase whatever its case, spacing and style of quotation marks."""
    for typographic, plain in _TYPOGRAPHY.items():
        text = text.replace(typographic, plain)
    return " ".join(text.casefold().split())
