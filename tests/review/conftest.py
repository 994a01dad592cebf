from tests.support.reviewed import shop

__all__ = ["shop"]
