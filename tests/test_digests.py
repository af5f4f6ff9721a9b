from rastrum.digests import digest


def test_a_digest_is_the_same_in_every_release():
    # Works are dealt into splits by it. This is `printf '["a", {"x": 1, "y": 2}]' | sha256sum`.
    assert digest("a", {"y": 2, "x": 1}) == "a388a20392265b84"
