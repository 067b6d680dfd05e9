"""Making keys, and entering them."""

from typer.testing import CliRunner

from bolddriver.cli.commands import app


def keys(data_dir, *arguments):
    """What `bolddriver keys` prints. It runs in this process, which spares a start."""
    result = CliRunner().invoke(app, ["keys", *arguments, "--data-dir", str(data_dir)])
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def sign_in(page, key):
    page.get_by_role("textbox", name="API key").fill(key)
    with page.expect_event("load"):
        page.keyboard.press("Enter")
