"""What the workflow and the judge agree on. A slot, such as `17/email`, names one effect that an order may have."""

CUSTOMERS = "customers.example"
ITEMS = ["a", "b", "c"]
LETTERS = ["letter1", "letter2", "letter3"]

SHAPES = {"email": ["email"], "task": ["task"], "both": ["email", "task"], "batch": LETTERS, "undone": ["task"]}
STEPS = {"open", "price", "tax", "stock", *(f"pack {item}" for item in ITEMS), "total", "close"}


def slots(order: int, shape: str) -> list[str]:
    return [f"{order}/{name}" for name in SHAPES[shape]]


def ending(shape: str, rejected: bool) -> str:
    """A rejected letter is only left out of its batch."""
    if rejected and shape != "batch":
        return "cancelled"
    return "failed" if shape == "undone" else "completed"
