"""Markdown tables, printed as their rows are measured."""


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table_head(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
