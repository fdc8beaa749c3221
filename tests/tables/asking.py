"""Lookups without the service's prefix on every slot."""


def ask(tables, service, *, excluded=None, requested=(), page_size=100, page_token="", **constraints):
    return tables.lookup(
        service,
        {f"{service}-{slot}": value for slot, value in constraints.items()},
        {f"{service}-{slot}": values for slot, values in (excluded or {}).items()},
        [f"{service}-{slot}" for slot in requested],
        page_size,
        page_token,
    )


def cells(result, column="name"):
    return [row[column] for row in result.rows]
