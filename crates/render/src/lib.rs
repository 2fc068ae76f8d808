//! Renderer pipelines, and Salt's additions to Jinja.
