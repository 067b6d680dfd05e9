from bolddriver_store.settings import Settings


def test_every_setting_has_a_description_for_the_manual():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []
