"""Properties are seeded and quick. `--hypothesis-profile=thorough` searches further afield."""

from hypothesis import HealthCheck, settings

_UNTIMED = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", _UNTIMED, max_examples=40, derandomize=True)
settings.register_profile("thorough", _UNTIMED, max_examples=2000, derandomize=False)
settings.load_profile("quick")
