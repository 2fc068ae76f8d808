//! Top files and the pillar compiler.
