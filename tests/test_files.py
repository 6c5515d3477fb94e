"""The name of a file is taken as it is written."""


def test_a_name_with_a_tilde_is_only_a_name(mwm):
    assert "no table at ~$book.xlsx" in mwm.refusal("run", "--data=~$book.xlsx", "--target=y")
