from tests.support.random_histories import check_histories


def test_the_gate_agrees_with_the_model(host):
    assert 10 < check_histories(host, range(60)) < 50
