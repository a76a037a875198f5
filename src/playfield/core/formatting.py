"""Scores as people read them."""


def format_score(value: float) -> str:
    """At least three significant figures, however small the score: 1,234, 15.7, 0.0123."""
    size = abs(value)
    if size == 0:
        return "0.00"
    if not 1 <= size < 1e15:
        return f"{value:#.3g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 10 else 2}f}"
