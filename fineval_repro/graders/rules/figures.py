"""Checking an answer against a key that is one figure."""

from fineval_repro.format.keys import Tolerance
from fineval_repro.format.scores import ErrorSize
from fineval_repro.graders.rules.caveats import caveat_on
from fineval_repro.graders.rules.commitment import Commitment, committed_figure
from fineval_repro.graders.rules.equality import Comparison, Fit, compare
from fineval_repro.graders.rules.quantities import Quantity
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.reading import Finding, quoted
from fineval_repro.graders.rules.stance import says_none

_NEAR = 0.01


def check_figure(
    expected: Quantity, key: str, sentences: list[str], question: Question, tolerance: Tolerance | None
) -> Finding:
    """`key` is the sentence that `expected` stands in."""
    commitment = committed_figure(sentences, question, expected)
    if commitment is None:
        if expected.number == 0 and says_none(sentences, question):
            return Finding(True, False, "The key is zero, and the answer says that there is none.")
        # It may be a refusal, or a figure, in words that the rules do not know.
        return Finding(False, False, f"The answer gives no figure; the key is {expected.text}.")
    figure, sentence = commitment.figure, commitment.statement.text
    where = quoted(sentence)
    if commitment.rivals:
        return Finding(False, False, f"The answer lists several figures and commits to none, in {where}.")
    comparison = compare(expected, figure, question, tolerance)
    said = f"The answer commits to {figure.text}, in {where}. The key is {expected.text}"
    if comparison.given is None:
        return Finding(False, False, f"{said}, which is in another unit.")
    error = comparison.given - comparison.expected
    size = ErrorSize(
        signed=error / expected.written_unit,
        relative=error / abs(comparison.expected) if comparison.expected else None,
    )
    if comparison.fit and (caveat := caveat_on(figure, sentence, question, key)):
        reason = f"{said}, but the answer's figure is given as {caveat.what}."
        if caveat.is_wrong:
            return Finding(False, False, reason)
        return Finding(True, False, reason, True, error_size=size)
    if comparison.fit == Fit.EXACT:
        how = "within the tolerance" if tolerance else "equal at the key's precision"
        return Finding(True, True, f"{said}: {how}.", True, error_size=size)
    if comparison.fit or (tolerance is None and _is_rounding_drift(expected, commitment, comparison)):
        how = "equal if rounding, unit and sign are read generously"
        return Finding(True, False, f"{said}: {how}.", True, error_size=size)
    mentioned = any(compare(expected, other, question, tolerance).fit for other in commitment.others)
    near = tolerance is None and abs(error) <= _NEAR * abs(comparison.expected)
    note = ", a slip of scale" if comparison.scale_slip else ""
    note += "; it appears, but not as the answer" if mentioned else ""
    return Finding(
        right=False,
        certain=not (mentioned or near),
        reason=f"{said}{note}.",
        committed=commitment.concludes(expected),
        direction="over" if error > 0 else "under",
        scale_slip=comparison.scale_slip,
        error_size=size,
    )


def _is_rounding_drift(expected: Quantity, commitment: Commitment, comparison: Comparison) -> bool:
    """A ratio that was worked out from rounded steps may miss in its last digit."""
    if expected.currency or expected.scale or expected.step >= 1 or not commitment.worked:
        return False
    gap, size = abs((comparison.given or 0) - comparison.expected), abs(comparison.expected)
    return gap <= min(max(1.01 * expected.step, size / 1000), size / 200)
