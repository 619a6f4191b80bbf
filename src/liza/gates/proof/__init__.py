"""Would the tests notice if the changed code were wrong? `docs/proof.md` describes the method."""
