"""Quoting for YAML."""

from __future__ import annotations

from salt._support import jinja_filter

yaml_dquote = jinja_filter("yaml_dquote")
yaml_squote = jinja_filter("yaml_squote")
yaml_encode = jinja_filter("yaml_encode")
