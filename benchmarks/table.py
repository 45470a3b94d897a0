"""Printing of benchmark results."""


def print_row(title: str, *values: float | str) -> None:
    """Print one line of a Markdown table."""
    cells = [value if isinstance(value, str) else f"{value:.4g}" for value in values]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)
