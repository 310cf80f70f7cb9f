"""Self-contained HTML from templates. Everything put into one is escaped."""

import jinja2

from schemas import storage
from schemas.errors import InputError


def output_url(output: storage.Location) -> str:
    """Where a page may go. A slip of the user's must not overwrite a table or a data set's file."""
    url = storage.absolute(output)
    if not url.lower().endswith((".html", ".htm")):
        raise InputError(f"The output is one page, so its name must end in .html, unlike {url}.")
    return url


def render(package: str, template: str, **values: object) -> bytes:
    """Fill a template from the `templates` folder of a package."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("schemas.pages")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "counted": _counted}
    return environment.get_template(template).render(values).encode()


def _counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"
