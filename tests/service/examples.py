"""The request bodies of an OpenAPI document, with their examples."""

from typing import NamedTuple


class Body(NamedTuple):
    operation: str
    method: str
    path: str
    is_form: bool
    examples: list


def bodies_of(document):
    """Gives them in the document's order. It fails for a body that has no example."""
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                schema = document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]
                named = [each["value"] for each in content.get("examples", {}).values()]
                examples = named or schema.get("examples")
                assert examples, f"{method.upper()} {path} has no example of its body."
                is_form = media_type == "multipart/form-data"
                yield Body(operation["operationId"], method, path, is_form, examples)
