import argparse
import io
import sys

from edgeiris.system.console import dispatch


def test_a_name_that_the_locale_cannot_spell_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    parser = argparse.ArgumentParser()
    parser.set_defaults(handler=lambda _: print("Zoë"))
    assert (dispatch(parser, []), written.getvalue()) == (0, b"Zo\\xeb\n")
