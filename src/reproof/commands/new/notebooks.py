"""A notebook that is given as the report, written as the text and the session that it holds."""

from reproof.errors import UsageError


def as_markdown(text: str, label: str) -> str:
    """Any other text is returned as it is."""
    if not (text.lstrip("\ufeff \r\n").startswith("{") and '"nbformat"' in text and '"cells"' in text):
        return text
    import nbformat

    words, session = [], []
    try:
        notebook = nbformat.reads(text.lstrip("\ufeff"), as_version=4)  # type: ignore[no-untyped-call]
        for cell in notebook.cells:
            if cell.cell_type != "code":
                words.append(cell.source)
                continue
            session.append("In [1]: " + cell.source.strip().replace("\n", "\n   ...: "))
            for output in cell.outputs:
                shown = output.get("text") or output.get("data", {}).get("text/plain", "")
                raised = [*output.traceback[:-1], f"{output.ename}: {output.evalue}"] if "ename" in output else []
                session.append("\n".join(raised) or shown.rstrip("\n"))
        python = notebook.metadata.get("language_info", {}).get("version", "")
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise UsageError(f"{label}: is a damaged notebook ({str(error)[:80]}); save it again") from None
    return "\n\n".join([*words, "\n".join(["````python", *session, "````"]), f"Python {python}"])
