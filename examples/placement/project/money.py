"""Amounts of money."""


def format_cents(amount_cents: int) -> str:
    """Return an amount as people write it."""
    return f"${amount_cents // 100}.{amount_cents % 100:02}"
