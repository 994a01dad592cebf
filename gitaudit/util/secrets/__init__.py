"""Recognises secrets in text and in the environment, and masks them."""

from gitaudit.util.secrets.known import secret_variables
from gitaudit.util.secrets.mask import mask_secrets

__all__ = ["mask_secrets", "secret_variables"]
