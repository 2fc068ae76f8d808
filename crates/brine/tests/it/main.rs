//! Tests of the built binary, and of the workspace's shape.

mod fleet;
mod jinja;
mod layers;
mod lint;
mod threat_model;
